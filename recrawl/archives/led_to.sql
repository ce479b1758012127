-- Makes the table `wanted` where there is no list. Runs after linked.sql.

INSERT INTO linked SELECT redirect_url, url FROM others WHERE redirect_url IS NOT NULL;

CREATE TEMP TABLE wanted AS
WITH RECURSIVE led_to (url) AS (
    SELECT DISTINCT url FROM linked WHERE via IS NULL
    UNION
    SELECT linked.url FROM linked JOIN led_to ON led_to.url = via
)
SELECT url, 0 AS hops FROM (SELECT url FROM own UNION ALL FROM led_to SEMI JOIN others USING (url));

DROP TABLE embedded;
DROP TABLE own;
DROP TABLE others;
DROP TABLE linking;
DROP TABLE linked;
