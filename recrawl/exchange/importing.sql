-- An imported graph. Variables: has_ids, false for edges of URLs or names, and has_node_file.
-- reads: given_edges, described
-- makes: mismatches, shape, all_nodes, pairs, distinct_edges

-- A node file's names stay as they were written. Otherwise the ends of the edges are numbered.
CREATE TEMP TABLE named AS
SELECT id, name AS url, host, domain, key, hash, is_url AND name = spelled AS is_canonical
FROM described
WHERE id IS NOT NULL
UNION ALL
SELECT (row_number() OVER () - 1)::INTEGER, *
FROM (
    SELECT spelled, host, domain, key, hash, is_url
    FROM described
    WHERE NOT getvariable('has_node_file')
    QUALIFY row_number() OVER (PARTITION BY hash ORDER BY spelled) = 1
    ORDER BY key, spelled
);

CREATE TEMP TABLE ids AS
SELECT web.rough_hash(name) AS written, web.second_hash(name) AS second_hash, known.id, if(known.id IS NULL, spelled, NULL) AS stranger
FROM (FROM described WHERE id IS NULL)
LEFT JOIN (
    SELECT hash, if(count(*) = 1, min(id), NULL) AS id FROM named WHERE NOT getvariable('has_ids') GROUP BY hash
) AS known USING (hash);

-- Were this a view, DuckDB would run out of memory for the distinct edges under a low limit.
CREATE TEMP TABLE pairs AS
SELECT * REPLACE (source::INTEGER AS source, target::INTEGER AS target)
FROM given_edges
WHERE getvariable('has_ids')
UNION ALL
SELECT edge.* REPLACE (a.id AS source, b.id AS target)
FROM (FROM given_edges WHERE NOT getvariable('has_ids')) AS edge
JOIN ids AS a ON a.written = web.rough_hash(edge.source::TEXT) AND a.second_hash = web.second_hash(edge.source)
JOIN ids AS b ON b.written = web.rough_hash(edge.target::TEXT) AND b.second_hash = web.second_hash(edge.target);

-- The edges need not be read for this if they were numbered by their names.
CREATE TEMP TABLE ends AS
SELECT DISTINCT id FROM (
    FROM (SELECT source AS id FROM pairs UNION ALL SELECT target FROM pairs) WHERE getvariable('has_ids')
    UNION ALL
    SELECT id FROM ids
);

CREATE TEMP VIEW mismatches AS
FROM (
    SELECT 'has more than one URL for the ID ' || min(id) AS problem
    FROM (SELECT id FROM named GROUP BY id HAVING count(*) > 1)
    UNION ALL
    SELECT 'must have just one ID for ' || min(stranger) || ', which an edge has' FROM ids
    UNION ALL
    SELECT 'lacks the ID ' || min(id) || ', which an edge has' FROM ends ANTI JOIN named USING (id)
)
WHERE problem IS NOT NULL;

CREATE TEMP VIEW shape AS
FROM
    (
        SELECT coalesce(max(id) + 1, 0), count(DISTINCT id)
        FROM (SELECT id FROM named UNION ALL FROM ends)
    ),
    (SELECT count(url), count(url) - count(host) FROM named),
    (
        SELECT coalesce(bool_and(coalesce(is_canonical AND key > key_before, false)), false)
        FROM (SELECT is_canonical, key, lag(key, 1, '') OVER (ORDER BY id) AS key_before FROM named)
    );

CREATE TEMP MACRO all_nodes(count) AS TABLE
SELECT id, url, host, domain, true AS on_list
FROM (SELECT range AS id FROM range(count))
LEFT JOIN named USING (id)
ORDER BY id;

-- DISTINCT would take twice as long as the sort.
CREATE TEMP VIEW distinct_edges AS
FROM (SELECT source, target FROM pairs ORDER BY ALL)
QUALIFY source IS DISTINCT FROM lag(source) OVER () OR target <> lag(target) OVER ();
