-- The counts that findings.py puts into words. Variables: identity, redirects, one_in.

CREATE TEMP VIEW fates AS
SELECT
    CASE
        WHEN kind <> 'needs_script' THEN kind
        WHEN end_url IS NULL AND own.outcome = 'ok' THEN 'still_there'
        WHEN last.outcome = 'ok' THEN if(last.key = own.key, 'respelled', 'moved')
        WHEN own.outcome IN ('gone', 'failed', 'unreachable') THEN 'dead'
        WHEN coalesce(if(end_url IS NULL, own.outcome, last.outcome), 'blocked') = 'blocked'
            THEN 'unknown'
        ELSE 'dead'
    END AS name,
    count(*) AS count
FROM (SELECT url, outcome, hash(key) AS key FROM answers WHERE on_list) AS own
LEFT JOIN verdicts USING (url)
LEFT JOIN chains USING (url)
LEFT JOIN (SELECT url AS end_url, outcome, hash(key) AS key FROM answers) AS last USING (end_url)
GROUP BY name
UNION ALL
SELECT 'unknown', (SELECT count(*) FROM stored.urls) - (SELECT count(*) FROM answers WHERE on_list);

-- The URLs that are nodes now, and would be none under network.identity = page.
CREATE TEMP TABLE changing AS
SELECT url
FROM answers
SEMI JOIN (SELECT url FROM copies UNION ALL FROM false_urls UNION ALL SELECT url FROM moves) USING (url)
WHERE getvariable('identity') = 'url'
    AND check_kind IS NULL
    AND (outcome = 'ok' OR (outcome = 'redirect' AND getvariable('redirects') = 'keep'));

CREATE TEMP VIEW new_tallies AS
SELECT name, sum(count) AS count
FROM (
    FROM fates
    UNION ALL
    SELECT 'changing_nodes', count(*) FROM changing
    UNION ALL
    SELECT 'changing_links', count(*) * getvariable('one_in')
    FROM read_links
    SEMI JOIN (SELECT url FROM changing UNION ALL SELECT url FROM link_names) USING (url)
    WHERE getvariable('identity') = 'url'
    UNION ALL
    SELECT 'shells', count(*) FROM verdicts WHERE kind = 'needs_script'
    UNION ALL
    SELECT 'unsketched_pages', count(*) FROM answers WHERE lacks_sketch
    UNION ALL
    SELECT 'unchecked_hosts', count(*)
    FROM (SELECT DISTINCT host FROM answers WHERE is_own AND outcome = 'ok')
    ANTI JOIN (SELECT web.host_of(origin || '/') AS host FROM made_up) USING (host)
)
GROUP BY name
ORDER BY name;
