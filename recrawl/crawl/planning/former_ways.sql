-- The pending URLs whose page the previous crawl found under the same path, each with the origin there.
-- reads: former_ways, pending
-- makes: former_ways
-- only if: FROM stored.previous WHERE outcome = 'redirect' AND getvariable('takes_shortcuts')

INSERT INTO former_ways
WITH steps AS MATERIALIZED (
    SELECT url, redirect_url AS target FROM stored.previous WHERE outcome = 'redirect' AND web.is_respelt(url, redirect_url)
)
SELECT url, web.origin_of(end_url)
FROM stored.chain_ends('steps')
SEMI JOIN pending USING (url)
SEMI JOIN (SELECT url AS end_url FROM stored.previous WHERE outcome = 'ok') USING (end_url);
