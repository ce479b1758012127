-- The sitemaps that robots.txt names, or else the one at the usual path, and those that they name in
-- turn. A sitemap's pages are one link away from the nearest page of its origin.
-- reads: excluded_among, is_excluded, scope, site, unsettled
-- makes: wanted_sitemaps, unsettled
-- only if: SELECT 1 WHERE getvariable('sitemaps')

CREATE OR REPLACE TEMP TABLE wanted_sitemaps AS
WITH RECURSIVE
    origins AS (
        SELECT web.origin_of(url) AS origin, min(depth) + 1 AS depth, bool_or(outcome = 'ok') AS has_page
        FROM stored.latest
        WHERE depth < greatest(getvariable('depth'), 1) AND site(url, host, domain) IN (FROM scope)
        GROUP BY origin
    ),
    named (origin, depth, url, nesting) AS (
        SELECT origin, depth, unnest(if(len(sitemaps) > 0 OR NOT has_page, sitemaps, [origin || '/sitemap.xml'])), 0
        FROM origins
        LEFT JOIN stored.sitemap_names USING (origin)
        UNION
        SELECT origin, depth, unnest(sitemaps), nesting + 1
        FROM named
        JOIN stored.known_sitemaps USING (url)
        WHERE nesting < 5
    )
SELECT url, web.host_of(url) AS host, min(depth) AS depth
FROM (
    SELECT origin, depth, url
    FROM named
    GROUP BY origin, depth, url
    QUALIFY row_number() OVER (PARTITION BY origin ORDER BY min(nesting), url)
        <= getvariable('max_sitemaps')
)
GROUP BY url;

INSERT INTO unsettled BY NAME
SELECT url, host, domain_of(host) AS domain, 0 AS hops, depth, true AS is_sitemap
FROM wanted_sitemaps
ANTI JOIN stored.latest_sitemaps USING (url)
ANTI JOIN excluded_among('wanted_sitemaps') USING (host)
WHERE NOT is_excluded(url);
