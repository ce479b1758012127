-- All that the rules read of each answer, apart from its links. The answers to the checks are among
-- them, and `is_own` tells the rows of the view `pages`. One of two scripts keeps them as `answers`.
-- reads: key_of, says_missing
-- makes: described_answers

-- These guards skip a join that has nothing to its left, for which DuckDB would still read all pages.
SET VARIABLE has_checks = EXISTS (FROM stored.pages WHERE check_kind IS NOT NULL);
SET VARIABLE has_unarchived = EXISTS (FROM stored.skipped WHERE detail = 'not_archived');

CREATE TEMP VIEW stored_answers AS
SELECT *, true AS is_own FROM stored.settled
UNION ALL BY NAME
-- An archive has no record of a request that got no answer, but it may have the URL's https twin.
SELECT
    *, 'unreachable' AS outcome, if(on_list, 0, 1) AS hops, 0 AS bytes, 0 AS distinct_links,
    0 AS password_fields, []::BIGINT[] AS sketch, true AS is_own
FROM (FROM stored.skipped WHERE detail = 'not_archived' AND stored.has_twin(url, NULL, detail))
SEMI JOIN (SELECT 'http' || url[6:] AS url FROM stored.latest WHERE getvariable('has_unarchived'))
    USING (url)
UNION ALL BY NAME
SELECT *, false AS is_own
FROM stored.known_checks
ANTI JOIN stored.latest USING (url)
WHERE getvariable('has_checks')
QUALIFY row_number() OVER (PARTITION BY url ORDER BY fetched_at DESC) = 1;

CREATE TEMP VIEW described_answers AS
SELECT
    url, host, domain, on_list, hops = 0 AS is_start, is_own, check_kind, outcome, status, title,
    size, bytes, spaces, word_sum, sketch, distinct_links, password_fields, excerpt, notice,
    how, target, canonical_url,
    -- The other columns of a stale page are from the previous crawl.
    if(reused = 'stale', {detail: latest_detail, status: latest_status}, NULL) AS failure,
    detail, fetched_at,
    key_of(url) AS key,
    if(fingerprint IS NULL, NULL, web.hash(fingerprint)) AS fingerprint,
    -- Most redirects keep the path, and the key of their target is not needed.
    if(target IS NULL OR web.path_of(target) = web.path_of(url), NULL, key_of(target))
        AS target_key,
    key_of(nullif(canonical_url, url)) AS canonical_key,
    detail = 'html' AND size IS NULL AS lacks_sketch,
    CASE
        WHEN NOT coalesce(notice IS NOT NULL OR excerpt.length <= getvariable('brief_text'), false) THEN false
        WHEN canonical_url = url AND NOT noindex THEN false  -- Its site vouches for it.
        ELSE says_missing(title, notice, if(excerpt.length BETWEEN 1 AND getvariable('line'), excerpt.text, NULL))
    END AS says_missing,
    -- A large file is not read, so the server's word must do.
    if(moved.fingerprint IS NULL AND detail = 'not_html', content_type || ' ' || etag, NULL)
        AS version
FROM stored.moves('stored_answers') AS moved;
