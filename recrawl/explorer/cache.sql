-- Fills the database `cache` with the workdir's rows, ordered so that a view reads only a few.
-- Variables: has_network, has_ranks, and level and folder_depth, of the analysis's sites. Needs the
-- views `folds` and `scores`.
--
-- A URL is known by its hash, its `key`. A *unit* is a host, or one of its folders if those are the
-- sites of the analysis. Units are numbered so that each domain and each host is a range of them.
-- reads: folds, scores

CREATE TEMP VIEW own_nodes AS FROM nodes WHERE getvariable('has_network');
CREATE TEMP VIEW own_edges AS
SELECT source::UINTEGER AS source, target::UINTEGER AS target FROM edges WHERE getvariable('has_network');

CREATE TABLE cache.in_links AS SELECT target, source FROM own_edges ORDER BY target;

CREATE TABLE cache.ranks AS
SELECT id, hub, authority, bowtie, core_number, site FROM stored.ranks WHERE getvariable('has_ranks');

CREATE TABLE cache.communities AS
SELECT id, site, community, name, colour, is_on_map FROM stored.communities WHERE getvariable('has_ranks');

-- What lists are ordered by: PageRank, or else the number of in-links.
CREATE TABLE cache.scores AS
SELECT nodes.id, coalesce(pagerank, links, 0)::DOUBLE AS score
FROM own_nodes AS nodes
LEFT JOIN scores USING (id)
LEFT JOIN (SELECT target, count(*) AS links FROM cache.in_links GROUP BY target) ON target = nodes.id
ORDER BY nodes.id;

CREATE TEMP TABLE settled_keys AS SELECT hash(url) AS key FROM pages;
CREATE TEMP TABLE node_keys AS SELECT hash(url) AS key, id FROM own_nodes WHERE hash(url) IN (FROM settled_keys);
CREATE TEMP TABLE fold_keys AS
SELECT hash(folds.url) AS key, node_keys.id AS leads_to, domain AS leads_to_domain
FROM folds
LEFT JOIN node_keys ON node_keys.key = hash(final_url)
LEFT JOIN own_nodes USING (id);
CREATE TEMP TABLE suspect_keys AS SELECT hash(url) AS key, kind, dropped FROM suspects;

-- URLs without a result: the nodes of an imported graph, those that are pending, and other spellings.
CREATE TEMP TABLE others AS
SELECT id, url, host, domain, false AS is_listed FROM own_nodes WHERE hash(url) NOT IN (FROM settled_keys);
INSERT INTO others
SELECT NULL, url, host, domain, true
FROM urls
WHERE hash(url) NOT IN (FROM settled_keys UNION ALL SELECT hash(url) FROM others);
INSERT INTO others
SELECT NULL, url, NULL, NULL, false
FROM stored.all_aliases
WHERE hash(url) NOT IN (FROM settled_keys UNION ALL SELECT hash(url) FROM others);
-- In an imported graph, several nodes may have one name. It then addresses the first of them.
CREATE TEMP TABLE shared_names AS
SELECT hash(url) AS key, min(id) AS owner FROM others WHERE url IS NOT NULL GROUP BY ALL HAVING count(id) > 1;

CREATE TEMP VIEW known AS
SELECT
    * REPLACE (rtrim(host, '.') AS host),
    if(getvariable('level') = 'folder', web.folder_of(url, getvariable('folder_depth')), '') AS folder
FROM (
    SELECT id, url, host, domain, title, outcome, detail, status, noindex, content_type, on_list AS is_listed
    FROM pages
    LEFT JOIN node_keys ON key = hash(url)
    UNION ALL BY NAME
    FROM others
);

CREATE TEMP TABLE units AS
SELECT *, (row_number() OVER (ORDER BY domain, host, folder) - 1)::UINTEGER AS unit
FROM (SELECT DISTINCT domain, host, folder FROM known WHERE host IS NOT NULL);

CREATE TEMP TABLE unit_keys AS SELECT hash(host || folder) AS unit_key, unit FROM units;

CREATE TABLE cache.urls AS
SELECT
    unit,
    hash(url) AS key,
    known.id,
    score,
    url,
    known.id > owner AS is_namesake,
    title[:500] AS title,
    domain,
    outcome,
    detail,
    status,
    noindex,
    content_type,
    is_listed,
    fold_keys.key IS NOT NULL AS is_folded,
    leads_to,
    leads_to_domain,
    if(dropped, kind, NULL) AS dropped_as,
    coalesce(kind, if(is_folded, 'alias', NULL), detail, if(is_listed, 'pending', NULL)) AS fate
FROM known
LEFT JOIN unit_keys ON unit_key = hash(host || folder)
LEFT JOIN cache.scores ON scores.id = known.id
LEFT JOIN fold_keys ON fold_keys.key = hash(url)
LEFT JOIN suspect_keys ON suspect_keys.key = hash(url)
LEFT JOIN shared_names ON shared_names.key = hash(url)
ORDER BY unit, known.id;

-- A site is known by its level and its first unit.
CREATE TABLE cache.units AS
SELECT unit, unit AS folder, min(unit) OVER (PARTITION BY units.domain, units.host) AS host,
    min(unit) OVER (PARTITION BY units.domain) AS domain
FROM temp.units
ORDER BY unit;

CREATE TEMP TABLE unit_sizes AS
SELECT unit, count(*) AS urls, count(id) AS nodes, sum(score) AS score, arg_min(id, (-score, id)) AS leader
FROM cache.urls
GROUP BY unit;

CREATE TEMP MACRO sites_by(level, naming) AS TABLE
SELECT
    level AS level,
    naming AS name,
    hash(name) AS key,
    min(unit) AS first,
    max(unit) AS last,
    sum(urls)::BIGINT AS urls,
    sum(nodes)::BIGINT AS nodes,
    coalesce(sum(score), 0) AS score,
    arg_min(leader, (-score, leader)) AS leader
FROM temp.units
JOIN unit_sizes USING (unit)
WHERE level <> 'folder' OR folder <> ''
GROUP BY name
ORDER BY first;

CREATE TABLE cache.sites AS FROM sites_by('domain', domain);
INSERT INTO cache.sites FROM sites_by('host', host);
INSERT INTO cache.sites FROM sites_by('folder', host || folder);
CREATE TEMP TABLE node_units AS
SELECT id::UINTEGER AS id, unit FROM cache.urls WHERE id IS NOT NULL AND unit IS NOT NULL;

CREATE TABLE cache.links_from AS
SELECT a.unit AS unit, b.unit AS other, count(*)::UINTEGER AS edges
FROM own_edges
JOIN node_units AS a ON a.id = source
JOIN node_units AS b ON b.id = target
WHERE a.unit <> b.unit
GROUP BY ALL
ORDER BY a.unit;

CREATE TABLE cache.links_to AS SELECT other AS unit, unit AS other, edges FROM cache.links_from ORDER BY 1;
-- The view broken_links, by keys.
CREATE TABLE cache.broken_ends AS
SELECT hash(target_url) AS target, target_url, outcome, detail, status FROM stored.broken_ends ORDER BY 1;

CREATE TEMP TABLE broken_pairs AS
SELECT source, hash(link) AS target
FROM (SELECT hash(url) AS source, unnest(links) AS link FROM stored.settled WHERE outcome <> 'redirect')
WHERE hash(link) IN (SELECT target FROM cache.broken_ends);

CREATE TABLE cache.broken_links AS
SELECT unit, source, target, target IN (SELECT target FROM cache.broken_ends WHERE outcome = 'gone') AS is_dead
FROM broken_pairs
JOIN (SELECT key, unit FROM cache.urls WHERE outcome IS NOT NULL) ON key = source
ORDER BY unit;
