-- Finds each site's home page. The first choice is where its domain or one of its prefixes leads, and
-- the second the listed page from which it was discovered. Otherwise each of its hosts has its root, or
-- else the folder in which all its pages lie.
-- reads: bare, key_of_prefix
-- makes: homes, node_sites

CREATE TEMP TABLE own_units AS
SELECT id AS unit, host, domain, prefix, (dense_rank() OVER (ORDER BY site))::INTEGER AS site
FROM stored.units
WHERE pages > 0;

CREATE TEMP TABLE sited_nodes AS
SELECT id, unit, site, on_list, strlen(url) AS length FROM nodes LEFT JOIN stored.node_units USING (id) LEFT JOIN own_units USING (unit);

CREATE TEMP VIEW node_sites AS SELECT coalesce(site, 0) FROM sited_nodes ORDER BY id;

-- IDs are in the order of the paths, so what a unit's first and last have in common, all have.
CREATE TEMP TABLE spans AS
SELECT site, string_split(key_of_prefix(one.url), '/') AS first, string_split(key_of_prefix(other.url), '/') AS last
FROM (SELECT site, unit, min(id) AS least, max(id) AS most FROM sited_nodes GROUP BY unit, site HAVING least < most)
JOIN nodes AS one ON one.id = least
JOIN nodes AS other ON other.id = most;

CREATE TEMP TABLE tops AS
SELECT site, coalesce(prefix, domain || '/') AS key, 1 AS choice FROM own_units
UNION
SELECT site, bare(host) || '/', 3 FROM own_units
UNION
SELECT site, array_to_string([it FOR it, n IN first IF first[:n] = last[:n]], '/') || '/', 4 FROM spans;

CREATE TEMP TABLE entrances AS
SELECT key_of_prefix(web.without_index(url) || '/') AS key, page_url
FROM (SELECT url, url AS page_url FROM nodes UNION ALL SELECT url, page_url FROM aliases)
WHERE regexp_matches(url, '^https?://') AND key IN (SELECT key FROM tops);

CREATE TEMP TABLE candidates AS
SELECT id, site, unit, choice
FROM entrances
JOIN nodes ON nodes.url = page_url
JOIN sited_nodes USING (id)
JOIN tops USING (site, key);

INSERT INTO candidates
SELECT arg_min(id, (length::BIGINT << 32) + id) FILTER (on_list), site, NULL, 2
FROM sited_nodes
GROUP BY site
HAVING count_if(on_list) BETWEEN 1 AND count_if(NOT on_list) - 1;

CREATE TEMP VIEW homes AS
SELECT id
FROM candidates
QUALIFY choice = least(min(choice) OVER (PARTITION BY site), 3)
    OR (min(choice) OVER (PARTITION BY site) > 2 AND choice = min(choice) OVER (PARTITION BY unit));
