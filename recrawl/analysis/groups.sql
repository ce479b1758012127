-- Names the sites of the analysis, and numbers the *groups* that the map colours, by falling PageRank.
-- Those are the communities if `by_community`, and else the values of a column. Further variables: the
-- level and folder_depth of the sites.
-- reads: measured, divided, site_values, level_nodes, new_site_ranks
-- makes: named_sites, numbered_groups, to_lay_out

-- Folders and pages are parts of one site, and have the PageRank of their pages.
CREATE TEMP TABLE named_sites AS
FROM (
    SELECT id, name AS site, pages, pagerank
    FROM level_nodes
    JOIN new_site_ranks ON site = name AND level = getvariable('level')
    UNION ALL
    SELECT
        site,
        if(
            getvariable('level') = 'folder',
            rtrim(host, '.') || web.folder_of(url, getvariable('folder_depth')),
            coalesce(url, first::TEXT)
        ),
        pages,
        pagerank
    FROM (
        SELECT site, min(id) AS first, count(*) AS pages, fsum(pagerank) AS pagerank
        FROM measured
        WHERE site >= 0 AND getvariable('level') IN ('folder', 'page')
        GROUP BY site
    )
    JOIN nodes ON id = first
)
JOIN divided USING (id)
JOIN (
    SELECT id, if(getvariable('by_community'), community::TEXT, value) AS value
    FROM divided JOIN site_values USING (id)
) USING (id);

CREATE TEMP TABLE numbered_groups AS
SELECT
    value,
    count(*) AS sites,
    row_number() OVER (ORDER BY round(fsum(pagerank), 12) DESC, min(community), value) - 1 AS number
FROM named_sites
WHERE value IS NOT NULL
GROUP BY value
HAVING sites > 1 OR NOT getvariable('by_community');

CREATE TEMP VIEW to_lay_out AS
SELECT pagerank, coalesce(number, -1) FROM named_sites LEFT JOIN numbered_groups USING (value) ORDER BY id;
