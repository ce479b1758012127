-- What the choice needs to know of each capture, without its links. The view `readings` has the rows of
-- the files, and a row's `place` stands for it from here on.
-- reads: readings
-- makes: found, sources

CREATE TEMP TABLE requests AS
SELECT
    file, number, record_id, concurrent_to, refers_to_url AS url,
    if(is_part, 'part', 'post') AS kind
FROM readings
WHERE url IS NULL;

-- Either record may name the other. If the request names none, its place in the file must tell.
CREATE TEMP MACRO answers_one_of(wanted, own_id, named_id, own_place) AS coalesce(
    own_id IN (SELECT concurrent_to FROM requests WHERE kind = wanted)
    OR named_id IN (SELECT record_id FROM requests WHERE kind = wanted)
    OR (
        named_id IS NULL
        AND own_place IN (
            SELECT web.hash(file, number, url) FROM requests WHERE kind = wanted AND concurrent_to IS NULL
        )
    ),
    false
);

CREATE TEMP TABLE found AS
SELECT
    place, url, fetched_at, outcome, detail, status, content_type, redirect_url, redirect_domain,
    check_kind, number, warc_file, warc_offset,
    if(is_revisit, etag, NULL) AS etag,
    if(is_revisit, last_modified, NULL) AS last_modified,
    web.rough_hash(record_id, fingerprint) AS tie_break,
    size IS NOT NULL AS was_parsed,
    coalesce(is_from_wat, false) AS is_from_wat,
    coalesce(is_revisit, false) AS is_revisit,
    coalesce(lacks_body, false) AS lacks_body,
    answers_one_of('post', record_id, concurrent_to, web.hash(file, number, url)) AS answers_post,
    is_part IS NULL AS is_unmarked,
    is_part IS TRUE OR answers_one_of('part', record_id, concurrent_to, web.hash(file, number, url))
        AS is_part
FROM readings
WHERE url IS NOT NULL;

-- For a revisit, the row that has its page. revisits.py fills it.
CREATE TEMP TABLE sources (place BIGINT, source BIGINT);
