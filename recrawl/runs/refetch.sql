-- The rows to void for --refetch, given the table `met`. They include the pages that are in the crawl
-- only because a redirect led to them, so that a page that nothing leads to any more is dropped.

CREATE TEMP TABLE refetched AS
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT moves.url, moves.target
        FROM (
            SELECT url, coalesce(redirect_url, target) AS target FROM stored.moves('stored.settled')
        ) AS moves
        SEMI JOIN (FROM stored.latest WHERE hops > 0) AS led_to ON led_to.url = moves.target
    ),
    reached (url) AS (
        SELECT url FROM met
        UNION
        SELECT target FROM steps JOIN reached USING (url)
    )
SELECT url, fetched_at, 'refetch' AS reason, url IN (FROM met) AS is_met
FROM stored.latest
SEMI JOIN reached USING (url);
