-- A variant of synthetic.sql with today's number of links: about 150 on a page, a third of them to
-- listed pages. Each of those is one of a menu of 20, a page of the same host, or one anywhere.

CREATE OR REPLACE MACRO status_of(n) AS
    CASE WHEN dice(n, 4, 100) < 1 THEN 404 WHEN dice(n, 4, 100) < 2 THEN 301 ELSE 200 END;

CREATE OR REPLACE MACRO listed_targets(n, home, size) AS list_distinct(
    list_transform(
        range(52),
        lambda i: CASE
            WHEN i < 20 AND i < size THEN home + i
            WHEN i < 42 AND size > 500 THEN home + dice(n, 100 + i, size)
            ELSE (dice(n, 200 + i, 10000) * dice(n, 300 + i, 10000) * 7919) % getvariable('pages')
        END
    )
);

CREATE OR REPLACE MACRO unlisted_links() AS 102;
