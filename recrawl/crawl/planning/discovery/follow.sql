-- Adds to `reach` where the pages of the table `sources` lead. A redirect's target has the depth of its
-- source. Afterwards `sources` has the pages that this has made worth reading.
-- reads: changes, excluded_among, false_pages, is_dated, is_excluded, reach, scope, site, sitemap_links, sources, unread
-- makes: changes, sources

-- The variable lets DuckDB skip the links of all pages that were stored before.
SET VARIABLE since = (SELECT min(fetched_at) FROM sources);
CREATE OR REPLACE TEMP VIEW new_pages AS FROM stored.settled WHERE fetched_at >= getvariable('since');

CREATE OR REPLACE TEMP TABLE found AS
SELECT
    url,
    web.host_of(url) AS host,
    min(depth) AS depth,
    max(score) AS score,
    bool_or(is_target) AS is_target,
    bool_and(is_from_dated) AND is_dated(url) AS in_calendar
FROM (
    SELECT
        unnest(links) AS url, sources.depth + 1 AS depth, score, false AS is_target, is_from_dated
    FROM new_pages
    JOIN (SELECT url, depth, is_dated(url) AS is_from_dated FROM sources) AS sources USING (url)
    WHERE outcome = 'ok' AND NOT nofollow AND sources.depth < getvariable('depth')
        AND url NOT IN (SELECT url FROM false_pages)
    UNION ALL
    SELECT target, sources.depth, NULL, true, is_dated(sources.url)
    FROM (
        SELECT
            url,
            unnest([
                redirect_url,
                if(getvariable('makes_checks') AND how IN ('https_twin', 'script', 'unpunctuated'), target, NULL)
            ]) AS target
        FROM stored.moves('new_pages')
    ) AS moves
    JOIN sources USING (url)
    SEMI JOIN stored.latest ON latest.url = moves.target
    UNION ALL
    SELECT url, depth, NULL, false, false FROM sitemap_links
)
GROUP BY url;

TRUNCATE sitemap_links;

DELETE FROM changes WHERE url IN (SELECT url FROM sources);
INSERT INTO changes
SELECT * EXCLUDE (fetched_at) REPLACE (fetched_at AS read_at, NULL AS held_by) FROM sources;

CREATE OR REPLACE TEMP TABLE known AS FROM reach SEMI JOIN found USING (url);

CREATE OR REPLACE TEMP TABLE updates AS
SELECT
    known.* REPLACE (
        if(found.depth < known.depth, NULL, read_at) AS read_at,
        least(known.depth, found.depth) AS depth,
        greatest(known.score, found.score) AS score,
        known.in_calendar AND found.in_calendar AS in_calendar
    )
FROM known
JOIN found USING (url)
WHERE found.depth < known.depth
    OR greatest(known.score, found.score) IS DISTINCT FROM known.score
    OR known.in_calendar > found.in_calendar;

DELETE FROM changes WHERE url IN (SELECT url FROM updates);
INSERT INTO changes FROM updates;

INSERT INTO changes BY NAME
WITH hosts AS MATERIALIZED (
    SELECT host, domain_of(host) AS domain FROM (SELECT DISTINCT host FROM found)
)
SELECT url, host, domain, depth, score, in_calendar, false AS is_chosen
FROM found
ANTI JOIN known USING (url)
JOIN hosts USING (host)
WHERE is_target OR (
    site(url, host, domain) IN (FROM scope)
    AND regexp_matches(url, coalesce(getvariable('include_urls'), ''))
    AND NOT is_excluded(url)
    AND host NOT IN (FROM excluded_among('found'))
);

CREATE OR REPLACE TEMP TABLE sources AS FROM unread('changes');
