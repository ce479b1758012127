-- Fills the database `cache` with the workdir's rows, ordered so that a view reads only a few.
-- Variables: has_network, has_ranks, has_sites, has_own_sites, has_fates, and level and folder_depth, of the
-- analysis's sites. Needs the views `folds` and `scores`.
--
-- A URL is known by its hash, its `key`. A *unit* is a host, or the part of it that belongs to one of
-- the user's sites, or one of its folders if those are the sites of the analysis. Units are numbered so
-- that each domain and each host is a range of them.
-- reads: folds, scores, site_of_url

CREATE TEMP VIEW own_nodes AS FROM nodes WHERE getvariable('has_network');
CREATE TEMP VIEW own_edges AS
SELECT source::UINTEGER AS source, target::UINTEGER AS target FROM edges WHERE getvariable('has_network');

CREATE TABLE cache.in_links AS SELECT target, source FROM own_edges ORDER BY target;

CREATE TABLE cache.ranks AS
SELECT id, hub, authority, bowtie, core_number, clicks, site FROM stored.ranks WHERE getvariable('has_ranks');

CREATE TABLE cache.communities AS
SELECT id, site, community, name, colour, is_on_map FROM stored.communities WHERE getvariable('has_ranks');

-- What lists are ordered by: PageRank, or else the number of in-links.
CREATE TABLE cache.scores AS
SELECT nodes.id, coalesce(pagerank, links, 0)::DOUBLE AS score
FROM own_nodes AS nodes
LEFT JOIN scores USING (id)
LEFT JOIN (SELECT target, count(*) AS links FROM cache.in_links GROUP BY target) ON target = nodes.id
ORDER BY nodes.id;

CREATE TEMP TABLE settled_keys AS SELECT web.hash(url) AS key FROM pages;
CREATE TEMP TABLE node_keys AS SELECT web.hash(url) AS key, id FROM own_nodes WHERE web.hash(url) IN (FROM settled_keys);
CREATE TEMP TABLE fold_keys AS
SELECT web.hash(folds.url) AS key, node_keys.id AS leads_to, domain AS leads_to_domain
FROM folds
LEFT JOIN node_keys ON node_keys.key = web.hash(final_url)
LEFT JOIN own_nodes USING (id);
CREATE TEMP TABLE suspect_keys AS SELECT web.hash(url) AS key, kind, dropped FROM suspects;
CREATE TEMP TABLE fate_keys AS
SELECT web.hash(url) AS key, fate, reason, if(fate = 'moved' AND reason <> 'respelled', web.hash(final_url), NULL) AS moved_to
FROM stored.fates
WHERE getvariable('has_fates');

CREATE TABLE cache.list_fates AS SELECT fate, count(*) AS entries FROM listed WHERE getvariable('has_fates') GROUP BY fate;

-- URLs without a result: the nodes of an imported graph, those that are pending, and other spellings.
CREATE TEMP TABLE others AS
SELECT id, url, host, domain, false AS is_listed FROM own_nodes WHERE web.hash(url) NOT IN (FROM settled_keys);
INSERT INTO others
SELECT NULL, url, host, domain, true
FROM urls
WHERE web.hash(url) NOT IN (FROM settled_keys UNION ALL SELECT web.hash(url) FROM others);
INSERT INTO others
SELECT NULL, url, NULL, NULL, false
FROM stored.all_aliases
WHERE web.hash(url) NOT IN (FROM settled_keys UNION ALL SELECT web.hash(url) FROM others);
-- In an imported graph, several nodes may have one name. It then addresses the first of them.
CREATE TEMP TABLE shared_names AS
SELECT web.hash(url) AS key, min(id) AS owner FROM others WHERE url IS NOT NULL GROUP BY ALL HAVING count(id) > 1;

-- A dead site is none of the network's, but its links are shown too.
CREATE TEMP TABLE asked_domains AS SELECT DISTINCT domain FROM stored.latest;

CREATE TEMP TABLE stored_units AS
SELECT id, coalesce(host, '') AS host, coalesce(domain, '') AS domain, if(getvariable('has_own_sites'), site, '') AS site
FROM stored.units
WHERE getvariable('has_sites') AND (site IN (SELECT site FROM stored.sites) OR domain IN (FROM asked_domains));

CREATE TEMP TABLE node_sites AS
SELECT node.id, site FROM stored.node_units AS node JOIN stored_units ON stored_units.id = unit WHERE site <> '';

CREATE TEMP VIEW known AS
SELECT
    * EXCLUDE (site) REPLACE (coalesce(rtrim(host, '.'), if(site IS NULL, NULL, '')) AS host),
    coalesce(site, if(getvariable('has_own_sites'), site_of_url(if(site IS NULL, url, NULL), domain), '')) AS site,
    if(getvariable('level') = 'folder', web.folder_of(url, getvariable('folder_depth')), '') AS folder
FROM (
    SELECT id, url, host, domain, title, outcome, detail, status, noindex, content_type, on_list AS is_listed
    FROM pages
    LEFT JOIN node_keys ON key = web.hash(url)
    UNION ALL BY NAME
    FROM others
)
LEFT JOIN node_sites USING (id);

CREATE TEMP TABLE known_units AS SELECT DISTINCT coalesce(domain, '') AS domain, host, folder, site FROM known WHERE host NOT NULL;

CREATE TEMP TABLE units AS
SELECT *, (row_number() OVER (ORDER BY domain, host, folder, site) - 1)::UINTEGER AS unit
FROM (FROM known_units UNION SELECT domain, host, '', site FROM stored_units);

CREATE TEMP TABLE unit_keys AS SELECT web.hash(host || folder, site) AS unit_key, unit FROM units;

CREATE TABLE cache.urls AS
SELECT
    unit,
    web.hash(url) AS key,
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
    coalesce(fate_keys.fate, outcome, if(is_folded, 'alias', NULL), if(is_listed, 'pending', NULL)) AS fate,
    coalesce(fate_keys.reason, if(is_folded, 'alias', NULL), detail, if(is_listed, 'pending', NULL)) AS reason,
    moved_to
FROM known
LEFT JOIN unit_keys ON unit_key = web.hash(host || folder, site)
LEFT JOIN cache.scores ON scores.id = known.id
LEFT JOIN fold_keys ON fold_keys.key = web.hash(url)
LEFT JOIN suspect_keys ON suspect_keys.key = web.hash(url)
LEFT JOIN fate_keys ON fate_keys.key = web.hash(url)
LEFT JOIN shared_names ON shared_names.key = web.hash(url)
ORDER BY unit, known.id;

-- A site is known by its level and its first unit.
CREATE TABLE cache.units AS
SELECT
    unit,
    min(unit) OVER (PARTITION BY units.domain, units.host, units.folder) AS folder,
    min(unit) OVER (PARTITION BY units.domain, units.host) AS host,
    min(unit) OVER (PARTITION BY units.domain) AS domain,
    min(unit) OVER (PARTITION BY units.site) AS site
FROM temp.units
ORDER BY unit;

CREATE TEMP TABLE unit_sizes AS
SELECT unit, count(*) AS urls, count(id) AS nodes, sum(score) AS score, arg_min(id, (-score, id)) AS leader
FROM cache.urls
GROUP BY unit;

SET VARIABLE ranks_sites = getvariable('has_ranks') AND EXISTS (FROM stored.site_ranks);

CREATE TEMP MACRO sites_by(kind, naming) AS TABLE
SELECT
    kind AS level,
    naming AS name,
    web.hash(name) AS key,
    min(unit) AS first,
    max(unit) AS last,
    coalesce(sum(urls), 0)::BIGINT AS urls,
    coalesce(sum(nodes), 0)::BIGINT AS nodes,
    coalesce(any_value(pagerank), if(getvariable('ranks_sites') AND kind <> 'folder', 0, sum(score)), 0) AS score,
    arg_min(leader, (-score, leader)) AS leader
FROM temp.units
LEFT JOIN unit_sizes USING (unit)
LEFT JOIN (SELECT site AS ranked, pagerank FROM stored.site_ranks WHERE level = kind AND getvariable('has_ranks'))
    ON ranked = naming
WHERE naming <> '' AND (kind <> 'folder' OR folder <> '')
GROUP BY name
ORDER BY first;

CREATE TABLE cache.sites AS FROM sites_by('domain', domain);
INSERT INTO cache.sites FROM sites_by('host', host);
INSERT INTO cache.sites FROM sites_by('folder', host || folder);
INSERT INTO cache.sites FROM sites_by('site', site);

CREATE TABLE cache.site_values AS FROM stored.sites WHERE getvariable('has_sites');

-- The stored network of sites knows no folders, and a release's workdir has none. There the edges must do.
SET VARIABLE has_links = getvariable('has_sites') AND getvariable('level') <> 'folder';

CREATE TEMP TABLE ends AS
SELECT id, unit FROM stored_units JOIN unit_keys ON unit_key = web.hash(host, site) WHERE getvariable('has_links')
UNION ALL
SELECT id, unit FROM cache.urls WHERE id IS NOT NULL AND unit IS NOT NULL AND NOT getvariable('has_links');

CREATE TABLE cache.links_from AS
SELECT a.unit AS unit, b.unit AS other, sum(weight) AS weight
FROM (
    SELECT source, target, links AS weight FROM stored.unit_links WHERE getvariable('has_links')
    UNION ALL
    SELECT *, 1 FROM own_edges WHERE NOT getvariable('has_links')
)
JOIN ends AS a ON a.id = source
JOIN ends AS b ON b.id = target
WHERE a.unit <> b.unit
GROUP BY ALL
ORDER BY a.unit;

CREATE TABLE cache.links_to AS SELECT other AS unit, unit AS other, weight FROM cache.links_from ORDER BY 1;
-- The view broken_links, by keys.
CREATE TABLE cache.broken_ends AS
SELECT web.hash(target_url) AS target, target_url, outcome, detail, status FROM stored.broken_ends ORDER BY 1;

CREATE TEMP TABLE broken_pairs AS
SELECT source, web.hash(link) AS target
FROM (SELECT web.hash(url) AS source, unnest(links) AS link FROM stored.settled WHERE outcome <> 'redirect')
WHERE web.hash(link) IN (SELECT target FROM cache.broken_ends);

CREATE TABLE cache.broken_links AS
SELECT unit, source, target, target IN (SELECT target FROM cache.broken_ends WHERE outcome = 'gone') AS is_dead
FROM broken_pairs
JOIN (SELECT key, unit FROM cache.urls WHERE outcome IS NOT NULL) ON key = source
ORDER BY unit;
