-- The counts that findings.py puts into words, most of which say what evidence is lacking.
-- reads: answers, made_up, moves, verdicts
-- makes: new_tallies

CREATE TEMP TABLE new_tallies (name, count) AS
SELECT 'no_pages', count(*)
FROM (SELECT url FROM moves WHERE on_list UNION SELECT url FROM verdicts WHERE kind <> 'needs_script')
UNION ALL
SELECT 'unsketched_pages', count(*) FROM answers WHERE lacks_sketch
UNION ALL
SELECT 'shells', count(*) FROM verdicts WHERE kind = 'needs_script'
UNION ALL
SELECT 'unchecked_hosts', count(*)
FROM (SELECT DISTINCT host FROM answers WHERE is_own AND outcome = 'ok')
ANTI JOIN (SELECT asked_host AS host FROM made_up UNION ALL SELECT web.host_of(origin) FROM stored.honest)
    USING (host);
