-- What has become of each URL, by the answer at the end of its redirects. All that tells of a URL's
-- fate takes it from here.
-- reads: answers, key_of, moves, verdicts
-- makes: new_fates

-- A visitor gets no further than a stale redirect. A guess, such as an https twin, counts if it tells more.
CREATE TEMP TABLE steps AS
SELECT url, target
FROM moves
ANTI JOIN (SELECT url FROM answers WHERE failure IS NOT NULL) USING (url)
ANTI JOIN (SELECT url, outcome FROM answers WHERE NOT is_own AND outcome NOT IN ('ok', 'redirect')) AS guess
    ON guess.url = target AND (how = 'unpunctuated' OR (how = 'https_twin' AND outcome <> 'gone'));

CREATE TEMP TABLE last_urls AS SELECT web.hash(url) AS hash, end_url AS final_url FROM stored.chain_ends('steps');

CREATE TEMP TABLE unanswered AS SELECT url, detail FROM stored.skipped ANTI JOIN answers USING (url);

-- The fate that each answer would give by itself. After a refusal, a silence or a wall, the page may
-- well be there.
CREATE TEMP VIEW results AS
SELECT
    url,
    hash,
    is_own OR url IN (SELECT url FROM stored.skipped) AS is_told,
    CASE
        WHEN failure IS NOT NULL THEN 'unknown'
        WHEN outcome = 'gone' OR kind IN ('soft_404', 'parked', 'placeholder') THEN 'dead'
        WHEN outcome = 'ok' AND (kind IS NULL OR kind = 'needs_script') THEN 'alive'
        ELSE 'unknown'
    END AS fate,
    coalesce(
        failure.detail, kind, CASE outcome WHEN 'ok' THEN NULL WHEN 'redirect' THEN 'redirect_loop' ELSE detail END
    ) AS reason,
    if(failure IS NULL, status, failure.status) AS status,
    coalesce(failure IS NULL AND kind <> 'needs_script', false) AS is_false,
    key,
    domain
FROM (SELECT *, web.hash(url) AS hash FROM answers)
LEFT JOIN (SELECT web.hash(url) AS hash, kind FROM verdicts) USING (hash)
UNION ALL BY NAME
SELECT url, web.hash(url) AS hash, true AS is_told, 'unknown' AS fate, detail AS reason FROM unanswered;

CREATE TEMP TABLE last_results AS
SELECT hash, fate, reason, status, web.hash(key) AS key, web.hash(domain) AS domain
FROM results
SEMI JOIN (SELECT web.hash(final_url) AS hash FROM last_urls) USING (hash);

CREATE TEMP VIEW new_fates AS
SELECT
    url,
    CASE
        WHEN final_url IS NULL OR own.is_false THEN own.fate
        WHEN last.fate = 'alive' THEN 'moved'
        ELSE coalesce(last.fate, 'unknown')
    END AS fate,
    CASE
        WHEN final_url IS NULL OR own.is_false THEN own.reason
        WHEN last.fate IS NULL THEN 'not_fetched'
        WHEN last.fate <> 'alive' THEN last.reason
        WHEN last.key = web.hash(own.key) THEN 'respelled'
        WHEN last.key = web.hash(key_of(stored.unpunctuated(url))) THEN 'punctuation'
        ELSE if(last.domain = web.hash(own.domain), 'same_domain', 'other_domain')
    END AS reason,
    final_url,
    if(final_url IS NULL, own.status, last.status) AS final_status
FROM (FROM results WHERE is_told) AS own
LEFT JOIN last_urls USING (hash)
LEFT JOIN last_results AS last ON last.hash = web.hash(final_url);
