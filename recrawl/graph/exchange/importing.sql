-- An imported graph, from the views given_edges and given_nodes, whose cells are text.
-- Variable: has_urls, for an edge list of URLs. importing_urls.sql then replaces
-- `pairs` and `unknown_ends`.

CREATE TEMP TABLE named AS
SELECT
    id::INTEGER AS id, url, host, domain, key,
    md5_number(canonical) AS hash, url = canonical AS is_canonical
FROM given_nodes
GROUP BY ALL;

CREATE TEMP TABLE pairs AS
SELECT source::INTEGER AS source, target::INTEGER AS target
FROM given_edges
WHERE NOT getvariable('has_urls');

CREATE TEMP VIEW ends AS SELECT unnest([source, target]) AS id FROM pairs;

CREATE TEMP VIEW unknown_ends AS
SELECT 'lacks the ID ' || min(id) || ', which an edge has' AS problem
FROM ends
ANTI JOIN named USING (id);

CREATE TEMP VIEW mismatches AS
SELECT problem
FROM (
    SELECT 'has more than one URL for the ID ' || min(id) AS problem
    FROM (SELECT id FROM named GROUP BY id HAVING count(*) > 1)
    UNION ALL
    FROM unknown_ends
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

CREATE TEMP VIEW distinct_edges AS SELECT DISTINCT source, target FROM pairs ORDER BY ALL;
