-- Groups the nodes of a crawl into units, and prepares all that links.sql needs to find a link's unit.
-- reads: bare, ends, folder_of, moves, placed, site_of_url, stem
-- makes: new_units, new_node_units, sources, end_stems, stem_units, routes, lost_domains

CREATE TEMP TABLE end_stems AS SELECT web.hash(url) AS hash, stem(end_url) AS stem FROM ends;

-- A node that is a redirect belongs where that ends.
CREATE TEMP TABLE node_stems AS
SELECT id, web.long_hash(url) AS hash, coalesce(end_stems.stem, stem(url)) AS stem
FROM nodes
LEFT JOIN end_stems ON hash = web.hash(url);

CREATE TEMP TABLE stem_units AS
SELECT *, dense_rank() OVER (ORDER BY host, prefix) - 1 AS unit FROM placed('node_stems');

CREATE TEMP TABLE new_node_units AS SELECT id, unit FROM node_stems JOIN stem_units USING (stem);

CREATE TEMP TABLE new_units AS
FROM (SELECT DISTINCT unit AS id, host, domain, prefix, site FROM stem_units)
JOIN (SELECT unit AS id, count(*) AS pages FROM new_node_units GROUP BY unit) USING (id);

-- The links to these count too, so that the browser can show who cites a dead site.
CREATE TEMP TABLE lost_domains AS SELECT domain FROM stored.latest EXCEPT SELECT domain FROM new_units;

-- A page `is_plain` if none of its links to its own origin can leave its unit.
CREATE TEMP TABLE sources AS
SELECT
    hash::UUID AS hash,
    hash IN (SELECT web.long_hash(url) FROM stored.latest WHERE reused IS NOT NULL) AS is_previous,
    id,
    unit,
    stem NOT LIKE '%/%' AND stem NOT IN (SELECT split_part(url, '/', 3) FROM ends) AS is_plain
FROM node_stems
ANTI JOIN (SELECT web.long_hash(url) AS hash FROM stored.settled WHERE outcome = 'redirect') USING (hash)
JOIN stem_units USING (stem);

-- The unit for a place without pages: the same with or without `www.`, or the one to which it has
-- moved. A domain without pages takes its subdomains along.
CREATE TEMP TABLE routes AS
WITH moved AS (
    SELECT place, unit
    FROM moves
    JOIN new_node_units ON id = node
    JOIN new_units ON new_units.id = unit
    WHERE site = coalesce(site_of_url('http://' || place, NULL), site)
)
SELECT place, min(unit) AS unit
FROM (
    SELECT bare(host) || folder_of(prefix) AS place, id AS unit FROM new_units
    UNION ALL
    FROM moved
    UNION ALL
    SELECT '*.' || place, unit FROM moved ANTI JOIN new_units ON place = domain || '/'
)
GROUP BY place;
