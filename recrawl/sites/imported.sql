-- The units of an imported graph, and the edges between them. Variable: is_folded, which says that
-- the graph has weights or columns of its own, so that a node without a URL is a site by itself.
-- reads: prefix_in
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

CREATE TEMP VIEW new_node_units AS SELECT id, unit FROM numbered;

SET VARIABLE has_weights = EXISTS (FROM stored.weights);

-- Weights do not say on how many pages their links are.
CREATE TEMP VIEW new_unit_links AS
SELECT source, target, sum(weight) AS links, if(getvariable('has_weights'), NULL, count(DISTINCT page) FILTER (is_first)) AS pages
FROM (
    SELECT
        edge.source AS page, a.unit AS source, b.unit AS target, weight,
        b.unit = min(b.unit) OVER (PARTITION BY edge.source, hash(b.site)) AS is_first
    FROM (FROM stored.weights UNION ALL SELECT *, 1 FROM edges WHERE NOT getvariable('has_weights')) AS edge
    JOIN numbered AS a ON a.id = edge.source
    JOIN numbered AS b ON b.id = edge.target
    WHERE a.unit <> b.unit
)
GROUP BY ALL;
