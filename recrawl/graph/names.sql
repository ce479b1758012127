-- Makes the view `new_names`, with each URL that stands for a node, and `url_funnel`, which counts the
-- URLs that the graph keeps or drops.
-- reads: folds, judged, new_nodes
-- makes: new_names, url_funnel, sizes

CREATE TEMP TABLE own_names AS
SELECT web.long_hash(url) AS hash, id::UINTEGER AS id, site::UINTEGER AS site
FROM new_nodes
LEFT JOIN (
    SELECT domain, min(id) AS site FROM new_nodes WHERE getvariable('links') = 'cross-site' GROUP BY domain
) USING (domain);

CREATE TEMP TABLE folded_names AS
SELECT folds.hash, id, site FROM folds JOIN own_names ON own_names.hash = folds.final_hash;

-- A node `is_shared` if it has several names. `is_previous` says in which table its links are, and is
-- NULL for a name that is not its own. Parquet would round a 128-bit number, so it gets the two halves.
CREATE TEMP VIEW new_names AS
SELECT * EXCLUDE (hash), (hash >> 64)::UBIGINT AS rough_hash, (hash & 18446744073709551615::UBIGINT)::UBIGINT AS second_hash
FROM (
    SELECT
        *,
        id IN (SELECT id FROM folded_names) AS is_shared,
        hash IN (SELECT web.long_hash(url) FROM stored.latest WHERE reused IS NOT NULL) AS is_previous
    FROM own_names
    UNION ALL
    SELECT *, true, NULL FROM folded_names
);

CREATE TEMP TABLE reasons AS
SELECT reason, count(*) AS urls, sum(distinct_links) AS links FROM judged GROUP BY reason;

CREATE TEMP VIEW url_funnel AS
WITH totals AS (
    SELECT
        sum(links) FILTER (reason <> 'node') AS from_others,
        sum(urls) FILTER (reason = 'merged') AS redirects,
        if(redirects > 0, (SELECT count(*) FROM folds), 0) AS ending_in_pages,
        if(redirects > 0, (SELECT count(*) FROM folded_names), 0) AS merged
    FROM reasons
)
SELECT 'graph' AS stage, 'url' AS unit, reason, urls AS count FROM reasons WHERE reason <> 'merged'
UNION ALL
SELECT 'graph', unit, reason, count
FROM
    totals,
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
            ('link', 'source_not_a_node', from_others)
    ) AS counts (unit, reason, count);

CREATE TEMP VIEW sizes AS
SELECT
    (SELECT count(*) FROM own_names) AS nodes,
    (SELECT count(*) FROM own_names) + (SELECT count(*) FROM folded_names) AS names,
    (SELECT coalesce(sum(links), 0) FROM reasons WHERE reason = 'node') AS links;
