-- Leaves out the listed URLs beyond the limits. Settled URLs count first, so a lower limit holds at
-- once. Discovery keeps to the limits by itself.
-- reads: unsettled, skipped, priorities
-- makes: skipped
-- only if: SELECT 1 WHERE coalesce(getvariable('max_pages'), getvariable('max_pages_per_host')) IS NOT NULL

CREATE OR REPLACE TEMP MACRO listed_under(most) AS TABLE
FROM (FROM unsettled WHERE hops = 0 AND depth = 0 AND most IS NOT NULL)
ANTI JOIN skipped USING (url)
LEFT JOIN priorities USING (url);

INSERT INTO skipped
SELECT url, host, domain, true, 0, 'host_cap'
FROM listed_under(getvariable('max_pages_per_host'))
LEFT JOIN (SELECT host, count(*) AS settled FROM stored.latest WHERE hops = 0 GROUP BY host)
    USING (host)
QUALIFY coalesce(settled, 0)
    + row_number() OVER (PARTITION BY host ORDER BY priority DESC NULLS LAST, strlen(url), url)
    > getvariable('max_pages_per_host');

INSERT INTO skipped
SELECT url, host, domain, true, 0, 'budget'
FROM listed_under(getvariable('max_pages'))
QUALIFY (SELECT count(*) FROM stored.latest WHERE hops = 0)
    + row_number() OVER (ORDER BY priority DESC NULLS LAST, strlen(url), url)
    > getvariable('max_pages');
