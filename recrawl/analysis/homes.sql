-- Finds each site's home page, which is where its domain or one of its prefixes leads. Otherwise each
-- of its hosts has its root, or the folder in which all its pages lie, or the listed page from which it
-- was discovered. Where a site has listed pages, a host that was only discovered has no home page.
-- reads: bare, key_of_prefix
-- makes: homes, node_sites

CREATE TEMP TABLE own_units AS
SELECT id AS unit, host, domain, prefix, (dense_rank() OVER (ORDER BY site))::INTEGER AS site
FROM stored.units
WHERE pages > 0;

CREATE TEMP TABLE sited_nodes AS
SELECT id, unit, site, on_list FROM nodes LEFT JOIN stored.node_units USING (id) LEFT JOIN own_units USING (unit);

CREATE TEMP TABLE entered_units AS
SELECT unit, count_if(on_list) BETWEEN 1 AND count_if(NOT on_list) AS is_discovered
FROM sited_nodes
JOIN own_units USING (unit, site)
GROUP BY site, unit, prefix
QUALIFY prefix IS NOT NULL OR bool_or(on_list) = bool_or(bool_or(on_list)) OVER (PARTITION BY site);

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
SELECT site, bare(host) || '/', 2 FROM own_units
UNION
SELECT site, array_to_string([it FOR it, n IN first IF first[:n] = last[:n]], '/') || '/', 3 FROM spans;

-- A key is slow to make, and most paths end in a word that no top has. An import's URL may lack a path.
CREATE TEMP MACRO last_word(url) AS lower(if(contains(substring(url, 9), '/'), string_split(url, '/')[-1], ''));

CREATE TEMP TABLE entrances AS
SELECT key_of_prefix(web.without_index(url) || '/') AS key, page_url
FROM (
    FROM (SELECT url, url AS page_url FROM nodes UNION ALL SELECT url, page_url FROM aliases)
    WHERE regexp_matches(last_word(url), '^$|^index\.|^default\.|[?&%]')
        OR last_word(url) IN (SELECT string_split(key, '/')[-2] FROM tops)
)
WHERE regexp_matches(url, '^https?://') AND key IN (SELECT key FROM tops);

CREATE TEMP TABLE candidates AS
SELECT id, site, unit, choice
FROM entrances
JOIN nodes ON nodes.url = page_url
JOIN sited_nodes USING (id)
JOIN tops USING (site, key)
SEMI JOIN entered_units USING (unit);

-- A list may have orphans beside the page at which the crawl began, and that one has the most in-links.
INSERT INTO candidates
WITH starts AS (
    FROM sited_nodes SEMI JOIN (FROM entered_units WHERE is_discovered) USING (unit) WHERE on_list
)
SELECT arg_max(id, (links, -id)), site, unit, 4
FROM (SELECT id, site, unit, count(target) AS links FROM starts LEFT JOIN edges ON target = id GROUP BY ALL)
GROUP BY site, unit;

CREATE TEMP VIEW homes AS
SELECT id
FROM candidates
QUALIFY choice = if(min(choice) OVER (PARTITION BY site) = 1, 1, min(choice) OVER (PARTITION BY unit));
