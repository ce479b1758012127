-- Adds up a table with the `links` from each `page` and its unit, the `source`, to each `target` unit.
-- The second part takes back what a page has counted for too many units of one site.
-- makes: unit_links_of

CREATE OR REPLACE TEMP MACRO unit_links_of(by_page, units) AS TABLE
SELECT source, target, sum(links) AS links, sum(pages) AS pages
FROM (
    SELECT source, target, links, 1 AS pages FROM query_table(by_page)
    UNION ALL
    SELECT source, min(target), 0, 1 - count(*)
    FROM query_table(by_page)
    JOIN (
        SELECT id AS target, web.hash(site) AS site FROM query_table(units)
        SEMI JOIN (SELECT web.hash(site) AS shared FROM query_table(units) GROUP BY ALL HAVING count(*) > 1) ON shared = web.hash(site)
    ) USING (target)
    GROUP BY page, source, site
    HAVING count(*) > 1
)
GROUP BY ALL;
