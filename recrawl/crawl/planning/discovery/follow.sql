-- Adds to `reach` where the unread pages lead. A redirect's target has the depth of its source.

CREATE OR REPLACE TEMP TABLE sources AS FROM unread;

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
    FROM stored.settled
    JOIN (SELECT *, is_dated(url) AS is_from_dated FROM sources) AS sources USING (url)
    WHERE outcome = 'ok' AND NOT nofollow AND sources.depth < getvariable('depth')
    UNION ALL
    SELECT redirect_url, sources.depth, NULL, true, is_dated(sources.url)
    FROM stored.settled
    JOIN sources USING (url)
    SEMI JOIN stored.latest ON latest.url = settled.redirect_url
    UNION ALL
    SELECT target, sources.depth, NULL, true, is_dated(sources.url)
    FROM stored.moves('stored.settled') AS moves
    JOIN sources USING (url)
    SEMI JOIN stored.latest ON latest.url = moves.target
    WHERE getvariable('makes_checks') AND how IN ('https_twin', 'script')
    UNION ALL
    SELECT url, depth, NULL, false, false FROM sitemap_links
)
GROUP BY url;

TRUNCATE sitemap_links;

UPDATE reach SET read_at = fetched_at FROM sources WHERE sources.url = reach.url;

UPDATE reach
SET
    read_at = if(found.depth < reach.depth, NULL, read_at),
    depth = least(reach.depth, found.depth),
    score = greatest(reach.score, found.score),
    in_calendar = reach.in_calendar AND found.in_calendar
FROM found
WHERE found.url = reach.url;

INSERT INTO reach BY NAME
WITH hosts AS MATERIALIZED (
    SELECT host, domain_of(host) AS domain FROM (SELECT DISTINCT host FROM found)
)
SELECT url, host, domain, depth, score, in_calendar, false AS is_chosen
FROM found
ANTI JOIN reach USING (url)
JOIN hosts USING (host)
WHERE is_target OR (
    site(host, domain) IN (FROM scope)
    AND regexp_matches(url, coalesce(getvariable('include_urls'), ''))
    AND NOT is_excluded(url)
    AND host NOT IN (FROM excluded_among('found'))
);
