-- Finds the longest of the user's prefixes that matches a URL.
--
-- A prefix is known by its *key*, which is its host without `www.` and then its segments, such as
-- host.example/@ann/. Its *folder* is the part after the host.
-- makes: bare, key_of_prefix, folder_of, prefix_in, site_of_url, with_places

SET VARIABLE has_prefixes = EXISTS (FROM stored.prefixes);

CREATE OR REPLACE TEMP MACRO bare(host) AS regexp_replace(rtrim(host, '.'), '^www\.', '');

CREATE OR REPLACE TEMP MACRO key_of_prefix(address) AS bare(web.host_of(address)) || web.segments_of(address);

CREATE OR REPLACE TEMP MACRO folder_of(key) AS coalesce(key[strpos(key, '/'):], '/');

-- The keys that would match: its host and the names above that, and then each start of its path.
CREATE OR REPLACE TEMP MACRO matching(key) AS
[
    [array_to_string(it.labels[n:], '.') || '/' FOR n IN range(1, len(it.labels) + 1)]
    || [array_to_string(it.parts[:n], '/') || '/' FOR n IN range(2, least(len(it.parts), 20))]
    FOR it IN [{parts: string_split(key, '/'), labels: string_split(string_split(key, '/')[1], '.')}]
][1];

CREATE OR REPLACE TEMP MACRO prefix_in(known, address) AS (
    SELECT arg_max(prefix, strlen(prefix))
    FROM (SELECT unnest(matching(key_of_prefix(address))) AS prefix WHERE getvariable('has_prefixes'))
    SEMI JOIN query_table(known) USING (prefix)
);

CREATE OR REPLACE TEMP MACRO site_of_url(address, otherwise, known := 'stored.prefixes') AS
coalesce((SELECT site FROM query_table(known) WHERE prefix = prefix_in(known, address)), otherwise);

-- Adds each row's *place*: the key of its prefix if that has a path, and otherwise of its host.
CREATE OR REPLACE TEMP MACRO with_places(urls) AS TABLE
SELECT * EXCLUDE (own, divided), own || folder_of(prefix_in('stored.prefixes', divided)) AS place
FROM (
    SELECT
        *,
        bare(web.host_of(url)) AS own,
        if(own IN (SELECT split_part(prefix, '/', 1) FROM stored.prefixes WHERE folder_of(prefix) <> '/'), url, NULL)
            AS divided
    FROM query_table(urls)
);
