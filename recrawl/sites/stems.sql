-- Places a URL by way of its *stem*, which is its host, and the start of its path if prefixes divide
-- that host.
-- reads: bare, folder_of, known_prefixes, prefix_in, registered
-- makes: stem, placed

CREATE OR REPLACE TEMP TABLE divided_hosts AS
SELECT DISTINCT split_part(prefix, '/', 1) FROM known_prefixes WHERE folder_of(prefix) <> '/';

SET VARIABLE deepest = (SELECT coalesce(max(len(string_split(prefix, '/'))) - 1, 1) FROM known_prefixes);

CREATE OR REPLACE TEMP MACRO stem(address) AS CASE
    WHEN getvariable('deepest') > 1 AND bare(web.host_of(address)) IN (FROM divided_hosts)
    THEN web.host_of(address)
        || array_to_string(string_split(web.segments_of(address), '/')[:getvariable('deepest')], '/')
    ELSE string_split(address, '/')[3]
END;

CREATE OR REPLACE TEMP MACRO placed(stems) AS TABLE
SELECT stem, host, domain, prefix, coalesce(site, domain) AS site
FROM (
    SELECT *, registered(host) AS domain, prefix_in('known_prefixes', 'http://' || stem || '/') AS prefix
    FROM (
        SELECT stem, rtrim(regexp_extract(lower(stem), '^(\[.*?\]|[^/:?#]+)', 1), '.') AS host
        FROM (SELECT DISTINCT stem FROM query_table(stems) WHERE stem <> '')
    )
)
LEFT JOIN known_prefixes USING (prefix);
