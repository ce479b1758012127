-- How the pages and the edges differ from the previous crawl's. Runs once both are written.
--
-- Each statement has one large join or sort, since several at once can exceed the memory limit.
-- makes: new_page_changes, new_edge_changes

-- The order of the links does not count, since releases differ in it. An archive's digest can be
-- compared only with one of the same algorithm and spelling.
CREATE TEMP MACRO answers(pages) AS TABLE
SELECT
    url,
    reused IS NOT NULL AS is_reused,
    hash(outcome, content_type, redirect_url) AS shape,
    md5_number(if(outcome = 'redirect' OR size = 0 OR status = 204, '', fingerprint)) AS fingerprint,
    md5_number_lower(if(detail = 'truncated', NULL, payload_digest)) AS digest,
    hash(split_part(payload_digest, ':', 1), strlen(payload_digest)) AS digest_kind,
    hash(list_aggregate(list_transform(links, lambda link: hash(link)), 'bit_xor')) AS links,
    if(title IS NULL, NULL, hash(title)) AS title,
    if(etag IS NULL, NULL, hash(etag)) AS etag,
    if(last_modified IS NULL, NULL, hash(last_modified)) AS modified
FROM query_table(pages)
WHERE outcome IN ('ok', 'redirect');

CREATE TEMP TABLE new_answers AS FROM answers('stored.settled');

-- The best evidence that both sides have decides. For a large file, that may be the server's word.
CREATE TEMP TABLE compared AS
SELECT
    url,
    CASE
        WHEN old.url IS NULL THEN 'added'
        WHEN new.url IS NULL THEN 'removed'
        WHEN new.is_reused THEN 'unchanged'
        WHEN old.shape <> new.shape THEN 'changed'
        WHEN old.fingerprint <> new.fingerprint THEN 'changed'
        WHEN old.fingerprint = new.fingerprint THEN if(old.links = new.links, 'unchanged', 'changed')
        WHEN old.digest = new.digest THEN 'unchanged'
        WHEN old.digest <> new.digest AND old.digest_kind = new.digest_kind THEN 'changed'
        WHEN old.links <> new.links OR old.title <> new.title THEN 'changed'
        WHEN old.etag <> new.etag OR old.modified <> new.modified THEN 'changed'
        WHEN old.etag = new.etag OR old.modified = new.modified THEN 'unchanged'
        ELSE 'unknown'
    END AS change
FROM answers('stored.previous') AS old
FULL JOIN new_answers AS new USING (url);

-- What is still pending may yet turn up.
CREATE TEMP TABLE pending AS
SELECT url FROM compared ANTI JOIN stored.latest USING (url)
WHERE change = 'removed' AND getvariable('is_partial');

DELETE FROM compared WHERE url IN (FROM pending);

CREATE TEMP VIEW new_page_changes AS FROM compared ORDER BY url;

CREATE TEMP TABLE same_nodes AS
SELECT old.id::UINTEGER AS old_id, new.id::UINTEGER AS new_id
FROM (SELECT id, md5_number(url) AS hash FROM stored.previous_nodes) AS old
JOIN (SELECT id, md5_number(url) AS hash FROM stored.nodes) AS new USING (hash);

CREATE TEMP MACRO packed(source, target) AS source::UBIGINT * 4294967296 + target::UBIGINT;

CREATE TEMP TABLE half_renumbered AS
SELECT source, target, new_id AS new_source
FROM stored.previous_edges LEFT JOIN same_nodes ON old_id = source;

CREATE TEMP TABLE renumbered AS
SELECT packed(source, target) AS old_edge, packed(new_source, new_id) AS edge
FROM half_renumbered LEFT JOIN same_nodes ON old_id = target;

-- An added edge has the new IDs, and a removed one the old.
CREATE TEMP TABLE changed_edges AS
SELECT old_edge IS NOT NULL AS is_removed, coalesce(old_edge, new.edge) AS edge
FROM renumbered AS old
FULL JOIN (SELECT packed(source, target) AS edge FROM stored.edges) AS new ON new.edge = old.edge
WHERE old_edge IS NULL OR new.edge IS NULL;

CREATE TEMP VIEW new_edge_changes AS
SELECT edge >> 32 AS source, edge & 4294967295 AS target, if(is_removed, 'removed', 'added') AS change
FROM changed_edges
ORDER BY is_removed, edge;
