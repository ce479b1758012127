-- Applies the exclusions and the limits to the table `wanted_checks`. Those that find a page come first,
-- and then those that may decide on the most URLs.
--
-- The checks may use each limit once more, since the pages have often used it up. As with pages, the
-- targets of redirects are free.
-- reads: wanted_checks, excluded_among, is_excluded
-- makes: allowed_checks, chosen_checks

CREATE OR REPLACE TEMP TABLE distinct_checks AS
SELECT *, web.host_of(url) AS host
FROM wanted_checks
QUALIFY row_number() OVER (
    PARTITION BY url ORDER BY check_kind IN ('made_up', 'short_link'), hops, check_kind, depth
) = 1;

CREATE OR REPLACE TEMP TABLE allowed_checks AS
SELECT
    *,
    row_number() OVER (
        ORDER BY links DESC NULLS FIRST, check_kind, strlen(url), url
    ) AS place
FROM distinct_checks
WHERE NOT is_excluded(url) AND host NOT IN (FROM excluded_among('distinct_checks'));

CREATE OR REPLACE TEMP MACRO is_within(count, most) AS coalesce(count <= most, true);

CREATE OR REPLACE TEMP TABLE chosen_checks AS
SELECT url, host, domain_of(host) AS domain, hops, depth, check_kind, links
FROM (
    FROM allowed_checks
    LEFT JOIN (SELECT host, count(*) AS made FROM stored.checks GROUP BY host) USING (host)
    QUALIFY NOT is_new OR is_within(
        coalesce(made, 0) + row_number() OVER (PARTITION BY host ORDER BY place),
        getvariable('max_pages_per_host')
    )
)
QUALIFY NOT is_new OR is_within(
    (SELECT count(*) FROM stored.checks) + row_number() OVER (ORDER BY place),
    getvariable('max_pages')
);
