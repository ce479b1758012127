-- Tells a URL's site by the user's prefixes.
--
-- A prefix is known by its *key*, which is its host without `www.` and then its segments, such as
-- host.example/@ann/. Its *folder* is the part after the host.
-- makes: bare, key_of_prefix, folder_of, prefix_in, site_of_url, with_places

CREATE OR REPLACE TEMP MACRO bare(host) AS regexp_replace(host, '^www\.|\.+$', '', 'g');

CREATE OR REPLACE TEMP MACRO key_of_prefix(address) AS bare(web.host_of(address)) || web.segments_of(address);

CREATE OR REPLACE TEMP MACRO folder_of(key) AS coalesce(key[strpos(key, '/'):], '/');

CREATE OR REPLACE TEMP MACRO prefix_in(known, address) AS NULL::TEXT;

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
