-- Macros for telling what a node's name is: a URL, a host, or neither.
-- Variables: canonical_url and host_pattern, which are patterns, and ends_of_rules, which has the
-- last two labels of each public suffix.

CREATE TEMP MACRO is_canonical(name) AS
strlen(name) <= 8192 AND regexp_full_match(name, getvariable('canonical_url'));

CREATE TEMP MACRO is_host(name) AS regexp_full_match(name, getvariable('host_pattern'));

-- A host's name has no case.
CREATE TEMP MACRO folded(name) AS
CASE WHEN name = lower(name) THEN name WHEN is_host(lower(name)) THEN lower(name) ELSE name END;

CREATE TEMP TABLE ends_of_rules AS SELECT unnest(getvariable('ends_of_rules')) AS labels;

-- The same shortcut as `domain_of` takes in web/domains.py.
CREATE TEMP MACRO last_two_labels(host) AS
split_part(host, '.', -2) || '.' || split_part(host, '.', -1);

CREATE TEMP MACRO needs_look_up(host) AS
NOT regexp_matches(host, '(^|\.)[a-z0-9_]+(-[a-z0-9_]+)*\.[a-z]+$')
OR last_two_labels(host) IN (FROM ends_of_rules)
OR '*.' || split_part(host, '.', -1) IN (FROM ends_of_rules);

-- The steps of naming.py. Each table `looked_up` has Python's `result` for a `given` text.
CREATE TEMP MACRO with_hosts(names, looked_up) AS TABLE
SELECT
    id, name, url,
    CASE WHEN url IS NOT NULL THEN web.host_of(url) WHEN is_host(lower(name)) THEN lower(name) END AS host
FROM (
    SELECT id, name, if(is_plain, name, result) AS url
    FROM query_table(names) LEFT JOIN query_table(looked_up) ON given = name
);

-- A node's `hash` is of the form in which an edge list has it, and its `key` gives a crawl's order.
CREATE TEMP MACRO with_domains(hosted, looked_up) AS TABLE
SELECT
    id,
    name AS url,
    host,
    coalesce(result, last_two_labels(host)) AS domain,
    CASE
        WHEN node.url IS NOT NULL THEN web.sort_key(node.url, host)
        WHEN host IS NOT NULL THEN web.reversed(host)
        ELSE name
    END AS key,
    md5_number(coalesce(node.url, host, name)) AS hash,
    name = node.url AS is_canonical
FROM query_table(hosted) AS node
LEFT JOIN query_table(looked_up) ON given = host;
