-- What is wanted and not settled: the table `pending`, and beside it `skipped` and `sampled`.
-- Variables: excluded, cap, sample, seed, max_redirects.

-- As in web/urls.py and lane_input.py.
CREATE OR REPLACE TEMP MACRO host_of(url) AS regexp_extract(url, '^[a-z]+://(\[.*?\]|[^/:]+)', 1);
CREATE OR REPLACE TEMP MACRO short_hash(url) AS
    (md5_number(url) & ((1::UHUGEINT << 48) - 1::UHUGEINT))::BIGINT;

CREATE OR REPLACE TEMP TABLE unsettled AS
SELECT url, host, domain, 0 AS hops FROM stored.urls ANTI JOIN stored.settled USING (url);

-- The redirect targets off the list, each at its shortest distance from the list.
INSERT INTO unsettled
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT url, on_list, redirect_url AS target, redirect_domain AS domain
        FROM (FROM stored.settled WHERE redirect_url IS NOT NULL) AS redirecting
        ANTI JOIN stored.urls ON urls.url = redirecting.redirect_url
    ),
    onward AS MATERIALIZED (FROM steps WHERE NOT on_list),
    walk (url, domain, hops) USING KEY (url) AS (
        SELECT target, min(domain), 1
        FROM steps
        WHERE on_list AND getvariable('max_redirects') > 0
        GROUP BY target
        UNION ALL
        SELECT target, min(onward.domain), min(hops) + 1
        FROM onward
        JOIN walk USING (url)
        ANTI JOIN recurring.walk AS seen ON seen.url = onward.target
        WHERE hops < getvariable('max_redirects')
        GROUP BY target
    )
SELECT url, host_of(url), domain, hops FROM walk ANTI JOIN stored.settled USING (url);

-- As in exclusions.py.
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
SELECT url, host, domain, hops = 0 AS on_list, 'excluded' AS detail
FROM unsettled SEMI JOIN excluded_among('unsettled') USING (host);

-- A host's settled URLs count first, so a lowered cap holds at once.
INSERT INTO skipped
SELECT url, host, domain, true, 'host_cap'
FROM (FROM unsettled WHERE hops = 0 AND getvariable('cap') IS NOT NULL)
ANTI JOIN skipped USING (host)
LEFT JOIN (SELECT host, count(*) AS settled FROM stored.settled WHERE on_list GROUP BY host)
    USING (host)
QUALIFY coalesce(settled, 0) + row_number() OVER (PARTITION BY host ORDER BY strlen(url), url)
    > getvariable('cap');

DELETE FROM unsettled WHERE url IN (SELECT url FROM skipped);

CREATE OR REPLACE TEMP TABLE sampled AS
SELECT url, host, domain
FROM stored.urls ANTI JOIN skipped USING (url)
WHERE getvariable('sample') IS NOT NULL
ORDER BY md5_number(getvariable('seed') || ' ' || url)
LIMIT coalesce(getvariable('sample'), 0);

CREATE OR REPLACE TEMP VIEW pending AS
FROM unsettled
WHERE getvariable('sample') IS NULL OR hops > 0 OR url IN (SELECT url FROM sampled);
