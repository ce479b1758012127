-- How the pages and the edges differ from the previous crawl's. Runs once both are written.
-- Variable: is_partial.

-- Without two fingerprints, as for a large file that is no HTML, the server's word must do.
-- The order of the links does not count, since releases differ in it.
CREATE TEMP MACRO answers(pages) AS TABLE
SELECT
    url,
    reused,
    fingerprint,
    hash(outcome, content_type, redirect_url, list_aggregate(list_transform(links, lambda link: hash(link)), 'bit_xor')) AS shape,
    hash(etag, last_modified) AS version
FROM query_table(pages)
WHERE outcome IN ('ok', 'redirect');

CREATE TEMP VIEW new_page_changes AS
SELECT
    url,
    CASE
        WHEN old.url IS NULL THEN 'added'
        WHEN new.url IS NULL THEN 'removed'
        WHEN new.reused IS NOT NULL THEN 'unchanged'
        WHEN old.shape <> new.shape THEN 'changed'
        WHEN coalesce(old.fingerprint <> new.fingerprint, old.version <> new.version) THEN 'changed'
        ELSE 'unchanged'
    END AS change
FROM answers('stored.previous') AS old
FULL JOIN answers('stored.settled') AS new USING (url)
-- What is still pending may yet turn up.
WHERE new.url IS NOT NULL OR NOT getvariable('is_partial') OR url IN (SELECT url FROM stored.latest)
ORDER BY url;

CREATE TEMP TABLE same_nodes AS
SELECT old.id::UINTEGER AS old_id, new.id::UINTEGER AS new_id
FROM (SELECT id, md5_number(url) AS hash FROM stored.previous_nodes) AS old
JOIN (SELECT id, md5_number(url) AS hash FROM built_nodes) AS new USING (hash);

CREATE TEMP VIEW renumbered AS
SELECT source, target, a.new_id AS new_source, b.new_id AS new_target
FROM stored.previous_edges
LEFT JOIN same_nodes AS a ON a.old_id = source
LEFT JOIN same_nodes AS b ON b.old_id = target;

-- An added edge has the new IDs, and a removed one the old.
CREATE TEMP VIEW new_edge_changes AS
SELECT
    coalesce(old.source, new.source) AS source,
    coalesce(old.target, new.target) AS target,
    if(old.source IS NULL, 'added', 'removed') AS change
FROM renumbered AS old
FULL JOIN built_edges AS new ON new.source = new_source AND new.target = new_target
WHERE old.source IS NULL OR new.source IS NULL
ORDER BY change, source, target;
