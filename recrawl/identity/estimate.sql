-- About how many nodes and links network.identity = page would change. To be quick, it takes pages with
-- one key and one title for copies, and reads the links of only some pages: one in `one_in` of the view
-- `slice`, which is one of `slices`. A further variable is `redirects`.
-- reads: answers, false_urls, key_of, new_tallies, slice, tallies
-- makes: new_tallies
-- only if: SELECT 1 WHERE getvariable('identity') = 'url'

CREATE TEMP VIEW url_nodes AS
FROM answers
WHERE check_kind IS NULL
    AND (outcome = 'ok' OR (outcome = 'redirect' AND getvariable('redirects') = 'keep'));

CREATE TEMP TABLE changing AS
WITH hashed AS MATERIALIZED (
    SELECT hash(url) AS hash, hash(key, title) AS page FROM url_nodes WHERE outcome = 'ok'
)
SELECT hash(url) AS hash FROM url_nodes WHERE how IS NOT NULL OR url IN (FROM false_urls)
UNION
SELECT hash FROM hashed QUALIFY hash > min(hash) OVER (PARTITION BY page);

CREATE TEMP TABLE some_links AS
SELECT hash(url) AS hash, hash(key_of(url)) AS key_hash, times
FROM (
    SELECT url, count(*) AS times
    FROM (
        SELECT unnest(links) AS url
        FROM slice
        WHERE outcome = 'ok' AND hash(url) % getvariable('one_in') = 0
    )
    GROUP BY url
);

INSERT INTO tallies
SELECT 'changing_nodes', count(*) FROM changing
UNION ALL
SELECT 'changing_links', coalesce(sum(times), 0) * getvariable('one_in') * getvariable('slices')
FROM (
    FROM some_links SEMI JOIN changing USING (hash)
    UNION ALL
    FROM some_links
    ANTI JOIN answers ON hash = hash(answers.url)
    SEMI JOIN url_nodes ON key_hash = hash(url_nodes.key)
);
