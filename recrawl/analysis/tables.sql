-- The rows of the analysis tables, from the measures' arrays. Variables: parts, of the bow-tie, and the
-- level and folder_depth of the sites.
-- reads: measured, sites, group_members, fans, centres
-- makes: new_ranks, new_communities, new_dense_groups, new_bipartite_cores, community_totals

CREATE TEMP VIEW new_ranks AS
SELECT * REPLACE (
    getvariable('parts')[bowtie + 1] AS bowtie, nullif(site, -1) AS site, nullif(community, 0) AS community
)
FROM measured;

CREATE TEMP TABLE named_sites AS
SELECT
    sites.*,
    CASE getvariable('level')
        WHEN 'domain' THEN domain
        WHEN 'host' THEN rtrim(host, '.')
        WHEN 'folder' THEN rtrim(host, '.') || web.folder_of(url, getvariable('folder_depth'))
        ELSE coalesce(url, nodes.id::VARCHAR)
    END AS site
FROM sites
JOIN nodes ON nodes.id = first_node;

CREATE TEMP TABLE community_totals AS
SELECT
    community AS number,
    arg_min(site, (-round(pagerank, 14), id), 3) AS leaders,
    count(*) AS sites,
    sum(pages)::BIGINT AS pages,
    round(sum(pagerank), 12) AS pagerank,
    printf('#%06x', any_value(colour)) AS colour
FROM named_sites
GROUP BY community;

CREATE TEMP VIEW new_communities AS
SELECT named_sites.*, array_to_string(leaders, ', ') AS name
FROM named_sites
JOIN community_totals ON number = community
ORDER BY id;

CREATE TEMP VIEW new_dense_groups AS FROM group_members;

CREATE TEMP VIEW new_bipartite_cores AS
SELECT *, 'centre' AS role FROM centres
UNION ALL
SELECT *, 'fan' FROM fans
ORDER BY number, role, id;
