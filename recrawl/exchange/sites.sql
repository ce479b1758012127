-- Folds the pages into sites. Variable: level, `host` or `domain`.
-- makes: export_nodes, export_edges, findings

CREATE TEMP VIEW page_names AS
SELECT id AS page, if(getvariable('level') = 'host', rtrim(host, '.'), domain) AS name
FROM nodes
WHERE host IS NOT NULL;

CREATE TEMP TABLE sites AS
SELECT (row_number() OVER (ORDER BY web.reversed(name)) - 1)::UINTEGER AS id, name, count(*) AS pages
FROM page_names
GROUP BY name;

CREATE TEMP TABLE site_of AS SELECT page, id AS site FROM page_names JOIN sites USING (name);

CREATE TEMP TABLE site_pairs AS
SELECT a.site AS source, b.site AS target, count(*) AS weight
FROM edges
JOIN site_of AS a ON a.page = edges.source
JOIN site_of AS b ON b.page = edges.target
GROUP BY ALL;

CREATE OR REPLACE TEMP VIEW export_nodes AS
SELECT
    id::BIGINT AS id,
    name AS host,
    name AS domain,
    web.reversed(name) AS reversed,
    pages,
    coalesce(weight, 0) AS internal_edges
FROM sites
LEFT JOIN (FROM site_pairs WHERE source = target) ON source = id
ORDER BY id;

CREATE OR REPLACE TEMP VIEW export_edges AS
SELECT source::BIGINT AS source, target::BIGINT AS target, weight
FROM site_pairs
WHERE source <> target
ORDER BY ALL;

-- A site's pages may differ in their part of the bow-tie and their community. The leading one counts.
CREATE OR REPLACE TEMP VIEW findings AS
SELECT id, pagerank, coalesce(in_degree, 0) AS in_degree, coalesce(out_degree, 0) AS out_degree, unnest(leader)
FROM (
    SELECT
        site_of.site::BIGINT AS id,
        sum(pagerank) AS pagerank,
        arg_min({bowtie: bowtie, community: community, site: ranks.site}, (-pagerank, page)) AS leader
    FROM site_of
    JOIN stored.ranks ON ranks.id = page
    GROUP BY ALL
)
LEFT JOIN (SELECT target AS id, count(*) AS in_degree FROM export_edges GROUP BY ALL) USING (id)
LEFT JOIN (SELECT source AS id, count(*) AS out_degree FROM export_edges GROUP BY ALL) USING (id);
