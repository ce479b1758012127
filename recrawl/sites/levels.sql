-- Adds the units up to the network of one `level`, which is site, host or domain. Variables: level,
-- and cited_by, the number of others that must link to one without pages.
-- makes: level_nodes, level_links, level_units, level_pairs

CREATE OR REPLACE TEMP TABLE named AS
SELECT
    id AS unit,
    CASE getvariable('level') WHEN 'site' THEN site WHEN 'host' THEN host ELSE domain END AS name,
    (dense_rank() OVER (ORDER BY web.reversed(name)) - 1)::UINTEGER AS number,
    pages,
    pages > 0 OR (prefix IS NOT NULL AND getvariable('level') = 'site') AS is_wanted
FROM stored.units
WHERE name IS NOT NULL;

CREATE OR REPLACE TEMP TABLE pairs AS
SELECT a.number AS source, b.number AS target, sum(links) AS links, sum(pair.pages)::BIGINT AS pages
FROM stored.unit_links AS pair
JOIN named AS a ON a.unit = source
JOIN named AS b ON b.unit = target
WHERE a.number <> b.number
GROUP BY ALL;

CREATE OR REPLACE TEMP TABLE level_nodes AS
SELECT row_number() OVER (ORDER BY number) - 1 AS id, number, name, pages, coalesce(citing, 0) AS cited_by
FROM (SELECT number, name, sum(pages)::BIGINT AS pages, bool_or(is_wanted) AS is_wanted FROM named GROUP BY ALL)
LEFT JOIN (SELECT target AS number, count(*) AS citing FROM pairs GROUP BY target) USING (number)
WHERE is_wanted OR cited_by >= getvariable('cited_by');

CREATE OR REPLACE TEMP VIEW level_units AS SELECT unit, id FROM named JOIN level_nodes USING (number);

-- The same links by the nodes' numbers, which have gaps, but need no look-up.
CREATE OR REPLACE TEMP VIEW level_pairs AS FROM pairs WHERE target IN (SELECT number FROM level_nodes);

CREATE OR REPLACE TEMP VIEW level_links AS
SELECT a.id AS source, b.id AS target, links, pairs.pages
FROM pairs
JOIN level_nodes AS a ON a.number = source
JOIN level_nodes AS b ON b.number = target;
