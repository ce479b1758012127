-- Takes out of `chosen_checks` those that would prolong the crawl by more than a tenth, or by a minute.
--
-- Time is reckoned from the delays alone, so the choice is the same however fast the crawl was. A twin or
-- a script's target is free, as a redirect's is, since it is the page of one of the crawl's own URLs.
-- reads: chosen_checks, allowed_checks
-- makes: chosen_checks
-- only if: FROM chosen_checks WHERE check_kind IN ('made_up', 'short_link') AND getvariable('has_budget')

-- The queues in which a host's requests wait, each with the seconds that one takes up.
CREATE OR REPLACE TEMP TABLE paces AS
SELECT
    host,
    requests,
    [
        host,
        if(count(*) OVER (PARTITION BY domain) > 1, domain, NULL),
        if(getvariable('is_direct'), address, NULL),
        ''
    ] AS queues,
    [
        greatest(getvariable('delay'), crawl_delay, getvariable('least_seconds')),
        getvariable('ip_delay'),
        getvariable('ip_delay'),
        getvariable('least_seconds')
    ] AS seconds
FROM (
    SELECT host, min(domain) AS domain, min(address) AS address, count(status) FILTER (is_own) AS requests
    FROM (
        SELECT host, domain, address, status, check_kind IS NULL AS is_own FROM stored.current
        UNION ALL BY NAME
        SELECT host, domain FROM chosen_checks
    )
    GROUP BY host
)
LEFT JOIN (
    SELECT host, max(crawl_delay) AS crawl_delay FROM stored.robots
    WHERE crawl_delay <= getvariable('longest_delay')
    GROUP BY host
) USING (host);

SET VARIABLE allowance = (
    SELECT greatest(max(busy) * getvariable('share'), getvariable('least_allowance'))
    FROM (
        SELECT sum(requests * one) AS busy
        FROM (SELECT requests, unnest([1, 2, 3, 4]) AS kind, unnest(queues) AS queue, unnest(seconds) AS one FROM paces)
        WHERE queue IS NOT NULL
        GROUP BY kind, queue
    )
);

-- A shortener is first tried with three links, which show its Crawl-delay and how often it redirects to itself.
DELETE FROM chosen_checks WHERE url IN (
    SELECT url
    FROM (FROM allowed_checks WHERE is_new AND check_kind = 'short_link')
    ANTI JOIN stored.checks USING (host)
    QUALIFY row_number() OVER (PARTITION BY host ORDER BY place) > 3
);

-- Those that have been made come first. A quarter is added for the answers and for robots.txt.
CREATE OR REPLACE TEMP MACRO too_late(kind) AS TABLE
SELECT url
FROM (
    SELECT url, host, check_kind, 0 AS place, 1 AS steps FROM stored.checks
    UNION ALL
    SELECT url, host, check_kind, place, coalesce(steps, 1)
    FROM allowed_checks SEMI JOIN chosen_checks USING (url)
    LEFT JOIN (SELECT host, count(*) / greatest(count_if(hops = 1), 1) AS steps FROM stored.checks GROUP BY host) USING (host)
    WHERE is_new
)
JOIN paces USING (host)
WHERE check_kind IN ('made_up', 'short_link') AND queues[kind] IS NOT NULL
QUALIFY 1.25 * sum(steps * seconds[kind]) OVER (PARTITION BY queues[kind] ORDER BY place) > getvariable('allowance')
    AND place > 0;

DELETE FROM chosen_checks WHERE url IN (FROM too_late(1));
DELETE FROM chosen_checks WHERE url IN (FROM too_late(2));
DELETE FROM chosen_checks WHERE url IN (FROM too_late(3));
DELETE FROM chosen_checks WHERE url IN (FROM too_late(4));
