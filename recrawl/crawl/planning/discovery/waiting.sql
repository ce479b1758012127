-- Finds the URLs that discovery may choose next, and what it has spent so far.
-- reads: changes, most_repeats, priorities, reach, shape
-- makes: fetched, spent, waiting, queued

-- The patterns are slow, so each URL meets them once.
UPDATE changes SET shape = (md5_number(shape(url)) >> 65)::BIGINT, repeats = most_repeats(url)
WHERE shape IS NULL;

CREATE OR REPLACE TEMP TABLE fetched AS
SELECT host, shape, depth, count(*) AS urls, count_if(in_calendar) AS in_calendar
FROM (FROM reach WHERE read_at IS NOT NULL)
SEMI JOIN stored.latest USING (url)
GROUP BY ALL;

-- The targets of redirects are free, as they stand in for their sources.
CREATE OR REPLACE TEMP TABLE spent AS
SELECT host, count(*) AS urls FROM stored.latest WHERE hops = 0 GROUP BY host;

SET VARIABLE spent = (SELECT coalesce(sum(urls), 0)::BIGINT FROM spent);
SET VARIABLE room =
    greatest(coalesce(getvariable('max_pages'), 1e15::BIGINT) - getvariable('spent'), 0);

-- The best URLs go first, in batches, if pages have scores, or if they have ranks and a limit
-- may leave some out. Otherwise a whole depth is chosen at once.
SET VARIABLE is_best_first = getvariable('is_focused') OR (
    getvariable('priorities') = 'pagerank'
    AND coalesce(getvariable('max_pages'), getvariable('max_pages_per_host')) IS NOT NULL
);

CREATE OR REPLACE TEMP TABLE waiting AS
SELECT
    url,
    host,
    shape,
    depth,
    in_calendar,
    priority IS NOT NULL AS is_known,
    coalesce(score, 0) < 0.5 AND getvariable('is_focused') AS is_off_topic,
    if(getvariable('is_best_first'), coalesce(score, priority), NULL) AS merit,
    priority,
    held_by AS was_held_by,
    -- Traps are parts of a site that make up URLs without end. This is the first rule against them.
    if(repeats > getvariable('max_repeats'), 'max_repeats', NULL) AS held_by,
    0::BIGINT AS quarter
FROM (FROM reach WHERE NOT is_chosen)
ANTI JOIN stored.latest USING (url)
LEFT JOIN priorities USING (url);

-- `place` sorts by merit. It is worked out only for the rows that a rule has to sort.
CREATE OR REPLACE TEMP VIEW queued AS
SELECT
    *,
    rowid AS id,
    [is_off_topic::BIGINT, quarter] AS tier,
    create_sort_key(
        merit, 'DESC NULLS LAST', depth, 'ASC NULLS LAST', priority, 'DESC NULLS LAST',
        strlen(url), 'ASC NULLS LAST', url, 'ASC NULLS LAST'
    ) AS place
FROM waiting
WHERE held_by IS NULL;
