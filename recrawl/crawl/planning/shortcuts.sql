-- Fills `routes` for the sites that have shown a pattern. An origin's `way` is empty if it has had several.
--
-- A presumed redirect is withdrawn if its target has given no plain page, or if the answers of its origin
-- contradict it. No later answer could change either verdict, so it does not matter when a plan is made.
-- reads: routes, skipped
-- makes: routes, withdrawn

INSERT INTO routes
SELECT DISTINCT
    host,
    origin,
    if(count(*) OVER own > 1, '', way),
    sum(evidence) OVER own,
    bool_or(hsts) OVER own
FROM (
    SELECT
        host,
        web.origin_of(url) AS origin,
        web.origin_of(if(outcome = 'redirect' AND web.is_respelt(url, redirect_url), redirect_url, url)) AS way,
        count(shortcut) AS evidence,
        bool_or(hsts) AS hsts
    FROM stored.latest
    WHERE detail IN getvariable('telling') AND check_kind IS NULL
        AND web.hash(web.without_www(host)) IN (
            SELECT web.hash(web.without_www(host)) FROM stored.pages WHERE shortcut NOT NULL
        )
    GROUP BY ALL
)
WINDOW own AS (PARTITION BY origin);

CREATE OR REPLACE TEMP VIEW withdrawn AS
SELECT url, fetched_at, 'shortcut' AS reason
FROM (SELECT url, fetched_at, redirect_url FROM stored.latest WHERE detail = 'presumed_redirect')
LEFT JOIN routes AS first ON first.origin = web.origin_of(url)
LEFT JOIN routes AS second ON second.origin = first.way
WHERE NOT getvariable('takes_shortcuts')
    OR first.way = ''
    OR second.way <> web.origin_of(redirect_url)
    OR web.hash(redirect_url) IN (
        SELECT web.hash(url) FROM stored.settled
        WHERE latest_outcome <> 'ok' OR redirect_url NOT NULL OR notice NOT NULL
        UNION ALL
        -- It may be a soft 404. That verdict comes only after the crawl, so a like title must do.
        SELECT web.hash(page.url)
        FROM (SELECT url, host, title FROM stored.settled WHERE outcome = 'ok') AS page
        SEMI JOIN (SELECT host, title FROM stored.known_checks WHERE check_kind = 'made_up' AND outcome = 'ok') AS made_up
            ON web.hash(page.host, page.title) = web.hash(made_up.host, made_up.title)
        UNION ALL
        SELECT web.hash(url) FROM skipped
    );
