-- An imported graph, from the view given_edges and the table `named`. For an edge list of URLs or
-- names, importing_names.sql then replaces `pairs` and `unknown_ends`. Variable: has_ids.

-- Were this a view, DuckDB would run out of memory for the distinct edges under a low limit.
CREATE TEMP TABLE pairs AS
SELECT source::INTEGER AS source, target::INTEGER AS target FROM given_edges WHERE getvariable('has_ids');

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
