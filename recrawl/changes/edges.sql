-- The edges that only one of the two networks has.
-- reads: key_of, missing, missing_names, same_nodes
-- makes: new_edge_changes

CREATE TEMP MACRO packed(source, target) AS source::UBIGINT * 4294967296 + target::UBIGINT;

CREATE TEMP TABLE half_renumbered AS
SELECT source, target, new_id AS new_source
FROM stored.previous_edges LEFT JOIN same_nodes ON old_id = source;

CREATE TEMP TABLE renumbered AS
SELECT packed(source, target) AS old_edge, packed(new_source, new_id) AS edge
FROM half_renumbered LEFT JOIN same_nodes ON old_id = target;

-- An added edge has the new IDs, and any other the old.
CREATE TEMP TABLE changed_edges AS
SELECT old_edge IS NULL AS is_added, coalesce(old_edge, new.edge) >> 32 AS source, coalesce(old_edge, new.edge) & 4294967295 AS target
FROM renumbered AS old
FULL JOIN (SELECT packed(source, target) AS edge FROM stored.edges) AS new ON new.edge = old.edge
WHERE old_edge IS NULL OR new.edge IS NULL;

-- An edge to a page that was not seen is removed only if its link is.
CREATE TEMP TABLE unseen AS SELECT hash, id AS target, change FROM missing WHERE change <> 'removed';

CREATE TEMP TABLE rewritten AS
SELECT old_id AS source, new
FROM (FROM same_nodes WHERE NOT keeps_targets)
SEMI JOIN (FROM (FROM changed_edges WHERE NOT is_added) SEMI JOIN unseen USING (target)) ON source = old_id;

CREATE TEMP TABLE unseen_names AS SELECT DISTINCT key, target FROM missing_names JOIN unseen ON hash = page;

CREATE TEMP TABLE still_linked AS
SELECT DISTINCT source, target
FROM (
    SELECT source, key_of(link) AS link_key
    FROM (SELECT source, unnest(links) AS link FROM stored.settled JOIN rewritten ON new = web.hash(url))
)
JOIN unseen_names ON key = web.hash(link_key);

CREATE TEMP TABLE judged_edges AS
SELECT
    edge.source,
    edge.target,
    coalesce(a.change, if(rewritten.source IS NULL OR still_linked.source IS NOT NULL, b.change, NULL), 'removed') AS change
FROM (FROM changed_edges WHERE NOT is_added) AS edge
LEFT JOIN missing AS a ON a.id = edge.source
LEFT JOIN unseen AS b ON b.target = edge.target
LEFT JOIN rewritten ON rewritten.source = edge.source
LEFT JOIN still_linked ON still_linked.source = edge.source AND still_linked.target = edge.target;

CREATE TEMP VIEW new_edge_changes AS
FROM (SELECT source, target, 'added' AS change FROM changed_edges WHERE is_added UNION ALL FROM judged_edges)
ORDER BY change, source, target;
