-- Compares the pages of each pair, and keeps at most one pair for a page. Variables: similar, the least
-- similarity that confirms a doubtful pair, and unlike, below which two texts have nothing in common.
--
-- Each statement has one large join or sort, since several at once can exceed the memory limit.
-- reads: pairs, similarity
-- makes: matches

-- The order of the links does not count, since releases differ in it. An archive's digest can be
-- compared only with one of the same algorithm and spelling.
CREATE TEMP MACRO evidence_of(answers) AS TABLE
SELECT
    web.hash(url) AS hash,
    reused,
    web.hash(domain) AS domain,
    text_sketch,
    web.hash(outcome, content_type, redirect_url) AS shape,
    md5_number_lower(if(outcome = 'redirect' OR size = 0 OR status = 204, '', fingerprint)) AS fingerprint,
    md5_number_lower(if(detail = 'truncated', NULL, payload_digest)) AS digest,
    web.hash(split_part(payload_digest, ':', 1), strlen(payload_digest)) AS digest_kind,
    coalesce(list_aggregate(list_transform(links, lambda link: web.hash(link)), 'bit_xor'), 0) AS targets,
    if(title IS NULL, NULL, web.hash(title)) AS title,
    if(etag IS NULL, NULL, web.hash(etag)) AS etag,
    if(last_modified IS NULL, NULL, web.hash(last_modified)) AS modified
FROM query_table(answers)
WHERE outcome IN ('ok', 'redirect');

CREATE TEMP TABLE earlier AS FROM evidence_of('stored.previous') JOIN pairs ON old = hash;

-- The best evidence that both sides have decides. For a large file, that may be the server's word. A
-- page that has moved has other links and headers for that reason alone.
CREATE TEMP TABLE compared AS
SELECT
    old,
    new,
    is_led,
    is_respelled,
    a.domain = b.domain AS keeps_domain,
    a.targets = b.targets AS keeps_targets,
    CASE
        WHEN b.reused = 'stale' THEN 'unknown'
        WHEN b.reused IS NOT NULL AND old = new THEN 'unchanged'
        WHEN a.shape <> b.shape OR a.fingerprint <> b.fingerprint THEN 'changed'
        WHEN a.fingerprint = b.fingerprint THEN if(keeps_targets OR old <> new, 'unchanged', 'changed')
        WHEN a.digest = b.digest THEN 'unchanged'
        WHEN a.digest <> b.digest AND a.digest_kind = b.digest_kind THEN 'changed'
        WHEN a.title <> b.title THEN 'changed'
        WHEN old <> new THEN if(a.etag = b.etag, 'unchanged', 'unknown')
        WHEN NOT keeps_targets OR a.etag <> b.etag OR a.modified <> b.modified THEN 'changed'
        WHEN a.etag = b.etag OR a.modified = b.modified THEN 'unchanged'
        ELSE 'unknown'
    END AS change,
    -- An earlier release made no sketch, but the same bytes have the same text.
    if(b.reused = 'stale', NULL, similarity(
        coalesce(a.text_sketch, if(a.fingerprint = b.fingerprint, b.text_sketch, NULL)), b.text_sketch
    )) AS similarity
FROM evidence_of('stored.settled') AS b
JOIN earlier AS a ON new = b.hash;

-- Where many pages are sent to one, such as a new section's front page, that is none of them unless it is alike.
-- Nor is it the page if it is another site's and says something else, as after the sale of a domain.
CREATE TEMP TABLE plausible AS
FROM compared
WHERE old <> new
QUALIFY similarity >= getvariable('similar') OR change = 'unchanged' OR is_respelled
    OR (is_led AND count_if(is_led) OVER (PARTITION BY new) = 1
        AND (keeps_domain OR coalesce(similarity, 1) >= getvariable('unlike')));

CREATE TEMP MACRO merit(similarity, is_led, is_respelled) AS coalesce(similarity, 0) + is_led::INTEGER + is_respelled::INTEGER;

CREATE TEMP TABLE best AS
FROM plausible QUALIFY row_number() OVER (PARTITION BY old ORDER BY merit(similarity, is_led, is_respelled) DESC, new) = 1;

CREATE TEMP TABLE matches AS
FROM best QUALIFY row_number() OVER (PARTITION BY new ORDER BY merit(similarity, is_led, is_respelled) DESC, old) = 1;

INSERT INTO matches FROM compared WHERE old = new;
