-- Turns links into edges, and counts every URL and link that the graph keeps or drops.
-- Runs after nodes.sql, once the nodes are written. It has the same variables.

-- Each URL that stands for a node: the node's own, and those that are folded into it.
CREATE TEMP TABLE own_names AS
SELECT
    md5_number(url) AS hash,
    hash(url) AS quick_hash,
    id::UINTEGER AS id,
    if(getvariable('links') = 'cross-site', min(id) OVER (PARTITION BY domain), NULL)::UINTEGER AS site
FROM built_nodes;

CREATE TEMP TABLE folded_names AS
SELECT folds.hash, folds.quick_hash, id, site
FROM folds
JOIN own_names ON own_names.hash = folds.final_hash;

-- The joins must run as written. DuckDB cannot foresee how many links the lists hold, and might
-- build its hash table from them.
SET disabled_optimizers = 'join_order,build_side_probe_side';

-- Most links are external. The quick hash sheds them, and the slow one confirms the rest:
-- with `xor`, since an equality would become part of the join.
CREATE TEMP TABLE pairs AS
SELECT found.id AS source, names.id AS target, coalesce(found.site = names.site, false) AS same_site
FROM (
    SELECT id, site, unnest(links) AS link
    FROM stored.settled
    JOIN own_names ON own_names.hash = md5_number(settled.url)
) AS found
JOIN (FROM own_names UNION ALL FROM folded_names) AS names ON quick_hash = hash(link)
WHERE xor(names.hash, md5_number(link)) = 0;

RESET disabled_optimizers;
DROP TABLE own_names;

CREATE TEMP VIEW kept AS SELECT source, target FROM pairs WHERE source <> target AND NOT same_site;

-- A page's links are distinct, so only a target with several names can repeat. Both are tables, as
-- one query for all this would need its hash tables and its sort in memory at once.
CREATE TEMP TABLE folded_ids AS SELECT DISTINCT id AS target FROM folded_names;

CREATE TEMP TABLE folded_edges AS SELECT DISTINCT * FROM kept SEMI JOIN folded_ids USING (target);

CREATE TEMP VIEW distinct_edges AS
FROM kept ANTI JOIN folded_ids USING (target) UNION ALL FROM folded_edges ORDER BY source, target;

-- To be read once the edges are written, and the variable `edges` has their number.
CREATE TEMP VIEW graph_funnel AS
WITH
    by_reason AS MATERIALIZED (
        SELECT reason, count(*) AS urls, sum(distinct_links) AS links FROM judged GROUP BY reason
    ),
    url_counts AS (
        SELECT
            sum(links) AS links,
            coalesce(sum(links) FILTER (reason = 'node'), 0) AS from_nodes,
            sum(urls) FILTER (reason = 'merged') AS redirects,
            if(redirects > 0, (SELECT count(*) FROM folds), 0) AS ending_in_pages,
            if(redirects > 0, (SELECT count(*) FROM folded_names), 0) AS merged
        FROM by_reason
    ),
    link_counts AS (
        SELECT
            count(*) AS internal,
            count(*) FILTER (source = target) AS self_links,
            count(*) FILTER (source <> target AND same_site) AS same_site,
            getvariable('edges') AS edges
        FROM pairs
    )
SELECT 'graph' AS stage, 'url' AS unit, reason, urls AS count FROM by_reason WHERE reason <> 'merged'
UNION ALL
SELECT 'graph', unit, reason, count
FROM
    url_counts,
    link_counts,
    LATERAL (
        VALUES
            ('url', 'chain_without_page', redirects - ending_in_pages),
            (
                'url',
                if(
                    coalesce(getvariable('include'), getvariable('exclude')) IS NULL,
                    'chain_ends_off_list',
                    'chain_ends_in_no_node'
                ),
                ending_in_pages - merged
            ),
            ('url', 'merged', merged),
            ('link', 'source_not_a_node', links - from_nodes),
            ('link', 'external', from_nodes - internal),
            ('link', 'self_link', self_links),
            ('link', 'same_site', same_site),
            ('link', 'repeat', internal - self_links - same_site - edges),
            ('link', 'edge', edges)
    ) AS counts (unit, reason, count)
WHERE count > 0
ORDER BY ALL;
