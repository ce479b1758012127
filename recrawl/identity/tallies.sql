-- The counts that findings.py puts into words: each listed URL's fate, and what evidence is lacking.
-- reads: answers, chains, made_up, verdicts
-- makes: new_tallies

CREATE TEMP TABLE tallies (name, count) AS
SELECT
    CASE
        WHEN kind <> 'needs_script' THEN kind
        WHEN end_hash IS NULL AND own.outcome = 'ok' THEN 'still_there'
        WHEN last.outcome = 'ok' THEN if(last.key = own.key, 'respelled', 'moved')
        -- Only `gone` shows that a page is dead. After a refusal or a silence it may well be there.
        ELSE CASE if(end_hash IS NULL, own.outcome, last.outcome)
            WHEN 'gone' THEN 'dead'
            WHEN 'failed' THEN 'failed'
            WHEN 'redirect' THEN 'failed'  -- It is a loop.
            WHEN 'unreachable' THEN 'unreachable'
            ELSE 'unknown'
        END
    END AS fate,
    count(*)
FROM (SELECT hash(url) AS hash, outcome, hash(key) AS key FROM answers WHERE on_list) AS own
LEFT JOIN (SELECT hash(url) AS hash, kind FROM verdicts) USING (hash)
LEFT JOIN (SELECT hash(url) AS hash, hash(end_url) AS end_hash FROM chains) USING (hash)
LEFT JOIN (SELECT hash(url) AS end_hash, outcome, hash(key) AS key FROM answers) AS last
    USING (end_hash)
GROUP BY fate
UNION ALL
SELECT
    unnest(['unknown', 'unsketched_pages']),
    unnest([
        (SELECT count(*) FROM stored.urls) - count(*) FILTER (on_list),
        count(*) FILTER (lacks_sketch)
    ])
FROM answers
UNION ALL
SELECT 'shells', count(*) FROM verdicts WHERE kind = 'needs_script'
UNION ALL
SELECT 'unchecked_hosts', count(*)
FROM (SELECT DISTINCT host FROM answers WHERE is_own AND outcome = 'ok')
ANTI JOIN (SELECT asked_host AS host FROM made_up UNION ALL SELECT web.host_of(origin) FROM stored.honest)
    USING (host);

CREATE TEMP VIEW new_tallies AS SELECT name, sum(count) AS count FROM tallies GROUP BY name;
