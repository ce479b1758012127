-- The units of an imported graph, and the edges between them. Variable: is_folded, which says that
-- the graph has weights or columns of its own, so that a node without a URL is a site by itself.
-- reads: prefix_in, unit_links_of
-- makes: new_units, new_node_units, new_unit_links

CREATE TEMP TABLE sited AS
SELECT
    id,
    rtrim(host, '.') AS host,
    domain,
    prefix,
    coalesce(
        prefixes.site,
        given.site,
        if(
            pages IS NOT NULL OR (getvariable('is_folded') AND NOT coalesce(contains(url, '://'), false)),
            coalesce(url, id::TEXT),
            domain
        )
    ) AS site,
    coalesce(pages, 1) AS pages
FROM (
    SELECT *, prefix_in('stored.prefixes', if(contains(url, '://'), url, 'http://' || host || '/')) AS prefix
    FROM nodes
)
LEFT JOIN (SELECT prefix, site FROM stored.prefixes) AS prefixes USING (prefix)
LEFT JOIN (SELECT id, site, pages FROM stored.node_columns) AS given USING (id);

CREATE TEMP TABLE numbered AS
SELECT *, dense_rank() OVER (ORDER BY host, prefix, site) - 1 AS unit FROM sited WHERE site IS NOT NULL;

CREATE TEMP VIEW new_units AS
SELECT unit AS id, host, domain, prefix, site, sum(pages) AS pages FROM numbered GROUP BY ALL;

CREATE TEMP TABLE new_node_units AS
SELECT id::UINTEGER AS id, unit::UINTEGER AS unit, count(*) OVER (PARTITION BY web.hash(site)) = 1 AS is_alone FROM numbered;

SET VARIABLE has_weights = EXISTS (FROM stored.weights);

-- An edge between two nodes that are each a whole site, as in a graph of domains, needs no adding up.
CREATE TEMP VIEW crossing AS
SELECT edge.source AS page, a.unit AS source, b.unit AS target, weight, a.is_alone AND b.is_alone AS is_alone
FROM (FROM stored.weights UNION ALL SELECT *, 1 FROM edges WHERE NOT getvariable('has_weights')) AS edge
JOIN new_node_units AS a ON a.id = edge.source
JOIN new_node_units AS b ON b.id = edge.target
WHERE a.unit <> b.unit;

SET VARIABLE has_lone_nodes = EXISTS (FROM new_node_units WHERE is_alone);

CREATE TEMP TABLE by_page AS
SELECT page, source, target, sum(weight) AS links FROM crossing WHERE NOT is_alone GROUP BY ALL;

-- Weights do not say on how many pages their links are.
CREATE TEMP VIEW new_unit_links AS
SELECT * REPLACE (if(getvariable('has_weights'), NULL, pages) AS pages)
FROM (
    FROM unit_links_of('by_page', 'new_units')
    UNION ALL
    SELECT source, target, weight, 1 FROM crossing WHERE is_alone AND getvariable('has_lone_nodes')
);
