-- The views of exports.sql for the network of one `level`, as recrawl/sites has defined it.
-- reads: level_nodes, level_links, level_units
-- makes: export_nodes, export_edges, findings

CREATE TEMP TABLE owners AS
SELECT node.id AS page, level_units.id FROM stored.node_units AS node JOIN level_units USING (unit);

CREATE TEMP TABLE inner_edges AS
SELECT id, sum(found)::BIGINT AS internal_edges
FROM (
    SELECT a.id, 1 AS found
    FROM edges
    JOIN owners AS a ON a.page = source
    JOIN owners AS b ON b.page = target
    WHERE a.id = b.id
    UNION ALL
    SELECT owners.id, internal_edges FROM stored.node_columns AS given JOIN owners ON page = given.id
)
GROUP BY id;

CREATE OR REPLACE TEMP VIEW export_nodes AS
SELECT
    id,
    name AS host,
    name AS domain,
    name AS site,
    web.reversed(name) AS reversed,
    pages,
    coalesce(internal_edges, 0) AS internal_edges,
    pages > 0 AS fetched
FROM level_nodes
LEFT JOIN inner_edges USING (id)
ORDER BY id;

CREATE OR REPLACE TEMP VIEW export_edges AS SELECT source, target, links AS weight FROM level_links ORDER BY ALL;

-- A site's pages may differ in their part of the bow-tie and their community. The leading one counts.
CREATE OR REPLACE TEMP VIEW findings AS
SELECT
    node.id,
    ranked.pagerank,
    coalesce(in_degree, 0) AS in_degree,
    coalesce(out_degree, 0) AS out_degree,
    leader.bowtie,
    coalesce(leader.community, mapped.community) AS community,
    coalesce(leader.site, mapped.id) AS site
FROM level_nodes AS node
LEFT JOIN (FROM stored.site_ranks WHERE level = getvariable('level')) AS ranked ON ranked.site = node.name
LEFT JOIN (FROM stored.communities WHERE pages = 0) AS mapped ON mapped.site = node.name
LEFT JOIN (
    SELECT owners.id, arg_min({bowtie: bowtie, community: community, site: site}, (-pagerank, page)) AS leader
    FROM owners
    JOIN stored.ranks ON ranks.id = page
    GROUP BY ALL
) AS pages ON pages.id = node.id
LEFT JOIN (SELECT target, count(*) AS in_degree FROM level_links GROUP BY ALL) ON target = node.id
LEFT JOIN (SELECT source, count(*) AS out_degree FROM level_links GROUP BY ALL) ON source = node.id;
