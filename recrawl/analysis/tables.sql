-- The rows of the analysis tables, and further totals. Variables: parts, of the bow-tie, and most, the
-- number of groups and of communities to show.
-- reads: measured, named_sites, numbered_groups, places, linked, group_members, fans, centres
-- makes: new_ranks, new_communities, new_dense_groups, new_bipartite_cores, leading_communities, groups,
-- makes: matrix

CREATE TEMP VIEW new_ranks AS
SELECT * REPLACE (
    getvariable('parts')[bowtie + 1] AS bowtie, nullif(site, -1) AS site, nullif(community, 0) AS community,
    nullif(clicks, -1) AS clicks
)
FROM measured;

CREATE TEMP VIEW placed_sites AS FROM named_sites JOIN places USING (id);

CREATE TEMP TABLE community_totals AS
SELECT
    community AS number,
    arg_min(site, (-round(pagerank, 14), id), 3) AS leaders,
    count(*) AS sites,
    sum(pages)::BIGINT AS pages,
    round(sum(pagerank), 12) AS pagerank,
    printf('#%06x', arg_min(colour, (-round(pagerank, 14), id))) AS colour
FROM placed_sites
GROUP BY community;

CREATE TEMP VIEW leading_communities AS
FROM community_totals WHERE sites > 1 ORDER BY pagerank DESC, number LIMIT getvariable('most');

CREATE TEMP TABLE shown_sites AS
SELECT id, least(coalesce(number, getvariable('most')), getvariable('most')) AS number, value, colour
FROM placed_sites
LEFT JOIN numbered_groups USING (value);

-- The last group has no value, and holds all the other sites.
CREATE TEMP VIEW groups AS
SELECT
    number,
    if(number < getvariable('most'), min(value), NULL) AS value,
    count(*) AS sites,
    if(number < getvariable('most'), printf('#%06x', min(colour)), NULL) AS colour
FROM shown_sites
GROUP BY number
ORDER BY number;

-- By chance, each group would give and get as many links as it does, but without regard to whom.
CREATE TEMP VIEW matrix AS
SELECT
    source,
    target,
    found AS links,
    coalesce(sum(found) OVER (PARTITION BY source) * sum(found) OVER (PARTITION BY target)
        / nullif(sum(found) OVER (), 0), 0) AS expected
FROM (
    SELECT one.number AS source, other.number AS target, coalesce(found, 0) AS found
    FROM groups AS one
    CROSS JOIN groups AS other
    LEFT JOIN (
        SELECT a.number AS source, b.number AS target, fsum(weight) AS found
        FROM linked JOIN shown_sites AS a ON a.id = source JOIN shown_sites AS b ON b.id = target
        GROUP BY ALL
    ) ON source = one.number AND target = other.number
)
ORDER BY ALL;

CREATE TEMP VIEW new_communities AS
SELECT placed_sites.*, array_to_string(leaders, ', ') AS name
FROM placed_sites
JOIN community_totals ON number = community
ORDER BY id;

CREATE TEMP VIEW new_dense_groups AS FROM group_members;

CREATE TEMP VIEW new_bipartite_cores AS
SELECT *, 'centre' AS role FROM centres
UNION ALL
SELECT *, 'fan' FROM fans
ORDER BY number, role, id;
