-- Makes the table `wanted` where there is no list.
-- reads: linked, linking, others, own
-- makes: wanted

INSERT INTO linked SELECT redirect_url, url FROM others WHERE redirect_url IS NOT NULL;

CREATE TEMP TABLE wanted AS
WITH
    starts AS (SELECT url FROM linked WHERE via IS NULL),
    steps AS (SELECT via AS url, url AS target FROM linked)
SELECT url, 0 AS hops
FROM (SELECT url FROM own UNION ALL FROM stored.reachable('starts', 'steps') SEMI JOIN others USING (url));

DROP TABLE own;
DROP TABLE others;
DROP TABLE linking;
DROP TABLE linked;
