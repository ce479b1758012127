-- The rows to void for --refetch, given the table `met`. They include the pages that are in the crawl
-- only because a redirect led to them, so that a page that nothing leads to any more is dropped.
-- reads: met
-- makes: refetched

CREATE TEMP TABLE refetched AS
WITH steps AS MATERIALIZED (
    FROM (SELECT url, coalesce(redirect_url, target) AS target FROM stored.moves('stored.settled'))
    SEMI JOIN (SELECT url AS target FROM stored.latest WHERE hops > 0) USING (target)
)
SELECT url, fetched_at, 'refetch' AS reason, url IN (FROM met) AS is_met
FROM stored.latest
SEMI JOIN stored.reachable('met', 'steps') USING (url);
