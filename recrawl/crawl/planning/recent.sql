-- Rows for the pending URLs whose previous result is recent. Variables: since, until, refusals. Like
-- any row that reuses another, they leave the links and the content there.
-- reads: pending
-- makes: recent

CREATE OR REPLACE TEMP TABLE recent AS
SELECT previous.* REPLACE (
    pending.hops = 0 AND pending.depth = 0 AS on_list,
    pending.hops AS hops,
    pending.depth AS depth,
    'recent' AS reused,
    0 AS attempts,
    0 AS bytes,
    0 AS seconds,
    []::VARCHAR[] AS links,
    '' AS link_marks,
    NULL AS content_links,
    NULL AS content,
    NULL AS check_kind,
    NULL AS retry_after,
    NULL AS warc_file,
    NULL AS warc_offset,
    NULL AS warc_length,
    0 AS round_number
)
FROM stored.previous
JOIN pending USING (url)
ANTI JOIN stored.reopened USING (url)
WHERE fetched_at BETWEEN getvariable('since') AND getvariable('until')
    AND is_complete
    AND reused IS DISTINCT FROM 'stale'
    AND detail NOT IN getvariable('refusals')
    AND NOT is_sitemap
    AND pending.check_kind IS NULL;
