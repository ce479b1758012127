-- Turns the links of the pages in the view `slice` into edges, and counts those that it drops. The view
-- `names` has what names.sql has made.
-- reads: slice, names
-- makes: distinct_edges, link_funnel

CREATE OR REPLACE TEMP TABLE sources AS
SELECT rough_hash, second_hash, is_previous, id, site, distinct_links, counted, has_positions
FROM names
JOIN (SELECT *, web.rough_hash(url) AS rough_hash, web.second_hash(url) AS second_hash FROM slice)
    USING (rough_hash, second_hash, is_previous);

-- Most links are external. One hash sheds them, and a second one confirms the rest:
-- with `xor`, since an equality would become part of the join.
CREATE OR REPLACE TEMP TABLE pairs AS
SELECT
    found.id AS source,
    names.id AS target,
    coalesce(found.site = names.site, false) AS same_site,
    is_shared
FROM (
    SELECT id, site, unnest(links) AS link
    FROM slice
    JOIN sources ON rough_hash = web.rough_hash(url) AND second_hash = web.second_hash(url)
        AND sources.is_previous = slice.is_previous
) AS found
JOIN names ON rough_hash = web.rough_hash(link)
WHERE xor(second_hash, web.second_hash(link)) = 0;

CREATE OR REPLACE TEMP VIEW kept AS FROM pairs WHERE source <> target AND NOT same_site;

-- A page's links are distinct, so only a target with several names can repeat. This is a table, as
-- one query for it all would need its hash table and its sort in memory at once.
CREATE OR REPLACE TEMP TABLE shared_edges AS SELECT DISTINCT source, target FROM kept WHERE is_shared;

CREATE OR REPLACE TEMP VIEW distinct_edges AS
SELECT source, target FROM kept WHERE NOT is_shared UNION ALL FROM shared_edges ORDER BY source, target;

CREATE OR REPLACE TEMP VIEW link_funnel AS
SELECT
    'graph' AS stage,
    'link' AS unit,
    unnest(['no_position', 'navigation', 'external', 'self_link', 'same_site', 'repeat', 'edge']) AS reason,
    unnest([no_position, navigation, links - internal, self_links, same_site, kept - edges, edges]) AS count
FROM (
    SELECT
        (SELECT sum(distinct_links - counted) FROM sources WHERE NOT has_positions) AS no_position,
        (SELECT sum(distinct_links - counted) FROM sources WHERE has_positions) AS navigation,
        (SELECT sum(counted) FROM sources) AS links,
        count(*) AS internal,
        count(*) FILTER (source = target) AS self_links,
        count(*) FILTER (source <> target AND same_site) AS same_site,
        count(*) FILTER (source <> target AND NOT same_site) AS kept,
        count(*) FILTER (source <> target AND NOT same_site AND NOT is_shared)
            + (SELECT count(*) FROM shared_edges) AS edges
    FROM pairs
);
