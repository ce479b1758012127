-- The checks that the stored pages call for and that have not been made, as a view for each sort.
-- reads: skipped, unsettled
-- makes: finding_checks, made_up_urls, short_links, counted_short_links, onward_checks

CREATE OR REPLACE TEMP VIEW requested AS
SELECT url FROM stored.latest UNION ALL SELECT url FROM stored.checks;

-- A URL that the crawl wants for itself, or leaves out, is not for a check to make a page of.
CREATE OR REPLACE TEMP TABLE moves_to_find AS
FROM (
    SELECT how, target, check_kind, hops, depth FROM stored.moves('stored.settled') WHERE how IS NOT NULL
    UNION ALL
    SELECT 'https_twin', 'https' || url[5:], check_kind, hops, depth
    FROM stored.latest
    WHERE reused = 'stale' AND stored.has_twin(url, status, detail)
) AS moves
ANTI JOIN (
    SELECT url FROM stored.latest
    UNION ALL SELECT url FROM stored.checks WHERE stored.seeks_page(check_kind)
    UNION ALL SELECT url FROM unsettled
    UNION ALL SELECT url FROM skipped
) AS known ON known.url = moves.target;

CREATE OR REPLACE TEMP MACRO check_of(target, kind, hops, depth, links := NULL, is_new := true) AS
{url: target, check_kind: kind, hops: hops, depth: depth, links: links::BIGINT, is_new: is_new};

CREATE OR REPLACE TEMP VIEW finding_checks AS
SELECT unnest(check_of(target, if(how = 'script', 'script_target', how), hops + 1, depth))
FROM moves_to_find
WHERE (how IN ('https_twin', 'unpunctuated') AND check_kind IS NULL)
    OR (how = 'script' AND hops < getvariable('max_redirects'));

-- One for each origin that answers with pages, or that redirects to other paths, and gives no true 404.
CREATE OR REPLACE TEMP VIEW made_up_urls AS
SELECT unnest(check_of(origin || getvariable('made_up_path'), 'made_up', 1, 0, links := urls))
FROM (
    SELECT web.origin_of(url) AS origin, count(*) AS urls
    FROM stored.settled
    WHERE outcome = 'ok' OR (outcome = 'redirect' AND web.path_of(redirect_url) <> web.path_of(url))
    GROUP BY origin
)
ANTI JOIN stored.honest USING (origin)
ANTI JOIN (SELECT web.origin_of(url) AS origin FROM requested WHERE web.is_made_up(url))
    USING (origin);

CREATE OR REPLACE TEMP VIEW short_links AS
SELECT unnest(check_of(url, 'short_link', 1, 0, links := links)) FROM stored.short_links ANTI JOIN requested USING (url);

-- What steps.py stores as `stored.short_links`. Most links stay within their origin, which is quicker to see.
CREATE OR REPLACE TEMP VIEW counted_short_links AS
SELECT url, count(*) AS links
FROM (
    SELECT unnest(links) AS url, own
    FROM (
        SELECT links, if(regexp_matches(web.origin_of(url) || '/x', getvariable('shorteners')), ' ', web.origin_of(url) || '/') AS own
        FROM stored.settled
        WHERE outcome = 'ok'
    )
)
WHERE CASE WHEN starts_with(url, own) THEN false ELSE regexp_matches(url, getvariable('shorteners')) END
GROUP BY url;

-- Where checks have been sent on to. A short link is followed only as far as it stays short.
CREATE OR REPLACE TEMP VIEW onward_checks AS
SELECT unnest(check_of(target, check_kind, hops + 1, depth, is_new := false))
FROM (
    FROM moves_to_find WHERE check_kind IS NOT NULL AND how IN ('redirect', 'refresh')
    UNION ALL BY NAME
    FROM stored.moves('stored.checks') AS moves
    ANTI JOIN requested ON requested.url = moves.target
    WHERE how <> 'https_twin' AND (
        check_kind = 'made_up'
        OR (check_kind = 'short_link' AND regexp_matches(target, getvariable('shorteners')))
    )
)
WHERE hops < getvariable('max_redirects');
