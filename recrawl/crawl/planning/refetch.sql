-- The rows to void so that the URLs of the table `met` are fetched as if for the first time. They
-- include all that was requested only for their sake: the targets of their redirects, their short
-- links and their hosts' made-up URLs. Whatever of that is still wanted is then requested again.
-- reads: met
-- makes: refetched

CREATE OR REPLACE TEMP TABLE starts AS
FROM met
UNION ALL
SELECT url FROM stored.checks WHERE web.is_made_up(url) AND host IN (SELECT web.host_of(url) FROM met);

INSERT INTO starts
SELECT url
FROM (SELECT unnest(links) AS url FROM stored.settled SEMI JOIN met USING (url))
SEMI JOIN (FROM stored.checks WHERE check_kind = 'short_link') USING (url);

CREATE OR REPLACE TEMP TABLE refetched AS
WITH
    answers AS (FROM stored.settled UNION ALL BY NAME FROM stored.checks),
    steps AS MATERIALIZED (
        FROM (SELECT url, coalesce(redirect_url, target) AS target FROM stored.moves('answers'))
        SEMI JOIN (SELECT url AS target FROM stored.current WHERE hops > 0) USING (target)
    )
SELECT url, fetched_at, 'refetch' AS reason, url IN (FROM met) AS is_met, check_kind
FROM stored.current
SEMI JOIN stored.reachable('starts', 'steps') USING (url);
