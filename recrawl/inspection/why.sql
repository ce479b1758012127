-- What became of one page's links, by the rules of graph/edges.sql. `source` has the page's row, and
-- `target_facts` what is known of each URL that it links to. Variables: node, the page's ID, the
-- setting links, and stranger, the words for an unknown URL.
-- reads: source, target_facts

FROM (
    SELECT fate, count(*) AS count, min(url, 3) AS examples
    FROM (
        SELECT
            url,
            CASE
                WHEN node = getvariable('node') THEN 'to itself'
                WHEN getvariable('links') = 'cross-site'
                    AND node_domain = (SELECT domain FROM source) THEN 'within its domain'
                WHEN node IS NOT NULL THEN if(
                    row_number() OVER (PARTITION BY node ORDER BY is_folded, url) = 1,
                    'kept as edges',
                    'to the same node as another link'
                )
                WHEN dropped_as IS NOT NULL THEN 'external, ' || dropped_as
                WHEN outcome IN ('ok', 'redirect') OR is_folded
                    THEN 'external, left out by network.* settings'
                WHEN detail = 'not_archived' THEN 'external, not archived'
                WHEN outcome IS NOT NULL THEN 'external, ' || outcome
                WHEN is_listed THEN 'external, pending'
                ELSE 'external, ' || getvariable('stranger')
            END AS fate
        FROM target_facts
    )
    GROUP BY fate
    UNION ALL
    SELECT
        unnest(['repeated', 'not a valid URL', 'not http or https', 'past a size limit']),
        unnest([repeated_links, invalid_links, non_http_links, excess_links]),
        []
    FROM source
)
WHERE count > 0
ORDER BY fate <> 'kept as edges', count DESC, fate;
