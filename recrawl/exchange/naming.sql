-- Macros for telling what a node's name is: a URL, a host, or neither.
-- Variables: canonical_url and host_pattern, which are patterns.
-- reads: registered
-- makes: is_plain, unusual, with_hosts, with_domains

CREATE TEMP MACRO is_plain(name) AS
strlen(name) <= 8192 AND regexp_full_match(name, getvariable('canonical_url'));

CREATE TEMP MACRO is_host(name) AS regexp_full_match(name, getvariable('host_pattern'));

-- The names that only Python can put into their canonical form.
CREATE TEMP MACRO unusual(names) AS TABLE
SELECT DISTINCT name
FROM query_table(names)
WHERE NOT is_plain AND (
    name ILIKE 'http%:%'
    OR (strlen(name) > length(name) AND regexp_full_match(name, '([\pL\pM\pN_-]+\.)+[\pL\pM\pN-]+\.?'))
);

-- The steps of naming.py. The table `looked_up` has Python's `result` for a `given` text.
CREATE TEMP MACRO with_hosts(names, looked_up) AS TABLE
SELECT
    id, name, url,
    CASE WHEN url IS NOT NULL THEN web.host_of(url) WHEN is_host(word) THEN word END AS host
FROM (
    SELECT
        id,
        name,
        CASE WHEN is_plain THEN name WHEN contains(result, ':') THEN result END AS url,
        coalesce(result, lower(name)) AS word
    FROM query_table(names) LEFT JOIN query_table(looked_up) ON given = name
);

-- All spellings of a node have one `hash`, and its `key` gives a crawl's order. A host has no case.
CREATE TEMP MACRO with_domains(hosted) AS TABLE
SELECT
    id,
    name,
    coalesce(node.url, if(host IS NULL, name, lower(name))) AS spelled,
    host,
    registered(host) AS domain,
    CASE
        WHEN node.url IS NOT NULL THEN web.sort_key(node.url, host)
        WHEN host IS NOT NULL THEN web.reversed(host)
        ELSE name
    END AS key,
    web.long_hash(coalesce(node.url, host, name)) AS hash,
    node.url IS NOT NULL AS is_url
FROM query_table(hosted) AS node;
