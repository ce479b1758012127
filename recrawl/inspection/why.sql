-- What became of one page's links, by the rules of graph/edges.sql. `source` has the page's row, and
-- `target_facts` what is known of each URL that it links to. Variables: node, the page's ID, the
-- settings links and position, and stranger, the words for an unknown URL.
-- reads: source, target_facts

CREATE OR REPLACE TEMP VIEW counted AS
SELECT unnest(list_append(stored.in_content(url, content_links, templates), coalesce(redirect_url, '')))
FROM source
LEFT JOIN stored.templates USING (host);

FROM (
    SELECT fate, count(*) AS count, min(url, 3) AS examples
    FROM (
        SELECT
            url,
            CASE
                WHEN NOT is_counted THEN (
                    SELECT if(content_links IS NULL, 'of unknown position', 'outside the main content') FROM source
                )
                WHEN node = getvariable('node') THEN 'to itself'
                WHEN getvariable('links') = 'cross-site'
                    AND node_domain = (SELECT domain FROM source) THEN 'within its domain'
                WHEN node IS NOT NULL THEN if(
                    row_number() OVER (PARTITION BY node, is_counted ORDER BY is_folded, url) = 1,
                    'kept as edges',
                    'to the same node as another link'
                )
                WHEN dropped_as IS NOT NULL THEN 'external, ' || dropped_as
                WHEN target_fate = 'dead' THEN 'external, dead'
                WHEN target_fate = 'unknown' AND outcome = 'redirect' THEN 'external, leads to no page'
                WHEN outcome IN ('ok', 'redirect') OR is_folded
                    THEN 'external, left out by network.* settings'
                WHEN detail = 'not_archived' THEN 'external, not archived'
                WHEN outcome IS NOT NULL THEN 'external, ' || outcome
                WHEN is_listed THEN 'external, pending'
                ELSE 'external, ' || getvariable('stranger')
            END AS fate
        FROM (SELECT *, getvariable('position') = 'all' OR url IN (FROM counted) AS is_counted FROM target_facts)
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
