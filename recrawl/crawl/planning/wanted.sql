-- The URLs that are wanted and have no result, and among them those that are excluded.
-- makes: unsettled, skipped, targets, priorities, short_hash, is_excluded, excluded_among

-- The same as short_hash in state/queue.py.
CREATE OR REPLACE TEMP MACRO short_hash(url) AS
    (md5_number(url) & ((1::UHUGEINT << 48) - 1::UHUGEINT))::BIGINT;

CREATE OR REPLACE TEMP MACRO is_excluded(url) AS
    coalesce(regexp_matches(url, getvariable('exclude_urls')::VARCHAR), false);

CREATE OR REPLACE TEMP VIEW priorities AS
SELECT url, priority FROM stored.priorities WHERE source = getvariable('priorities');

-- The redirect targets that are not listed, each at its shortest distance from a listed or discovered URL.
CREATE OR REPLACE TEMP TABLE targets AS
WITH steps AS MATERIALIZED (
    SELECT url, hops = 0 AS is_start, depth, redirect_url AS target, redirect_domain AS domain
    FROM (FROM stored.settled WHERE redirect_url IS NOT NULL) AS redirecting
    ANTI JOIN stored.urls ON urls.url = redirecting.redirect_url
)
FROM stored.targets('steps', getvariable('max_redirects'));

CREATE OR REPLACE TEMP TABLE unsettled AS
WITH discovered AS (FROM stored.reached WHERE is_chosen AND depth > 0)
SELECT url, host, domain, hops, depth::INTEGER AS depth, false AS is_sitemap, NULL::VARCHAR AS check_kind
FROM (
    SELECT url, host, domain, 0 AS hops, 0 AS depth FROM stored.urls
    UNION ALL
    SELECT url, host, domain, 0, depth FROM discovered
    UNION ALL
    SELECT url, web.host_of(url), domain, hops, depth FROM targets ANTI JOIN discovered USING (url)
)
ANTI JOIN stored.latest USING (url);

-- The hosts of a table that crawl.exclude covers, by the same rule as state/exclusions.py.
CREATE OR REPLACE TEMP MACRO excluded_among(hosts) AS TABLE
SELECT DISTINCT host
FROM (
    SELECT
        host,
        string_split(rtrim(host, '.'), '.') AS labels,
        unnest(generate_series(1, len(labels))) AS first
    FROM (SELECT DISTINCT host FROM query_table(hosts) WHERE len(getvariable('excluded')) > 0)
)
WHERE array_to_string(labels[first:], '.') IN (SELECT unnest(getvariable('excluded')::VARCHAR[]));

CREATE OR REPLACE TEMP TABLE skipped AS
SELECT url, host, domain, hops = 0 AND depth = 0 AS on_list, depth, 'excluded' AS detail
FROM unsettled
WHERE is_excluded(url) OR host IN (FROM excluded_among('unsettled'));
