-- Chooses the next URLs to fetch among those that discovery knows of.
--
-- `waiting` has the candidates, in order of merit. Each rule against traps and each limit then names
-- itself in `held_by` of the URLs that it keeps out. The best of the rest become the table `chosen`,
-- and are added to `unsettled`. `changes` gets these decisions.
-- reads: changes, most_repeats, priorities, reach, shape, unsettled
-- makes: chosen, changes, unsettled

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

UPDATE waiting SET held_by = 'max_series'
FROM (
    SELECT host, shape FROM fetched GROUP BY ALL HAVING count(*) >= getvariable('max_series')
) AS long
WHERE held_by IS NULL AND long.host = waiting.host AND long.shape = waiting.shape;

UPDATE waiting SET held_by = 'max_calendar_pages'
WHERE rowid IN (
    SELECT id
    FROM (FROM queued WHERE in_calendar)
    LEFT JOIN (SELECT host, sum(in_calendar) AS before FROM fetched GROUP BY host) USING (host)
    QUALIFY coalesce(before, 0) + row_number() OVER (PARTITION BY host ORDER BY place)
        > getvariable('max_calendar_pages')
);

-- A shape that has come at several depths may be a trap of any kind. Each time that it has used a
-- quarter of a limit, it lets all others go first.
UPDATE waiting SET quarter = used.quarter
FROM (
    SELECT id, max(quarter) AS quarter
    FROM (
        SELECT
            id,
            (urls + row_number() OVER (PARTITION BY shape ORDER BY place) - 1) * 4
                // getvariable('max_pages') AS quarter
        FROM queued
        JOIN (
            SELECT shape, sum(urls) AS urls FROM fetched GROUP BY shape HAVING count(DISTINCT depth) > 1
        ) USING (shape)
        WHERE getvariable('max_pages') IS NOT NULL
        UNION ALL
        SELECT
            id,
            (urls + row_number() OVER (PARTITION BY host, shape ORDER BY place) - 1) * 4
                // getvariable('max_pages_per_host')
        FROM queued
        JOIN (SELECT host, shape, sum(urls) AS urls FROM fetched GROUP BY ALL HAVING count(*) > 1)
            USING (host, shape)
        WHERE getvariable('max_pages_per_host') IS NOT NULL
    )
    GROUP BY id
) AS used
WHERE used.id = waiting.rowid AND NOT is_known;

-- The limits on pages, for each host and in all. A host that is full needs no sorting.

UPDATE waiting SET held_by = 'max_pages_per_host'
WHERE held_by IS NULL
    AND host IN (SELECT host FROM spent WHERE urls >= getvariable('max_pages_per_host'));

UPDATE waiting SET held_by = 'max_pages_per_host'
WHERE rowid IN (
    SELECT id
    FROM (FROM queued WHERE getvariable('max_pages_per_host') IS NOT NULL)
    LEFT JOIN spent USING (host)
    QUALIFY coalesce(urls, 0) + row_number() OVER (PARTITION BY host ORDER BY tier, place)
        > getvariable('max_pages_per_host')
);

CREATE OR REPLACE TEMP MACRO batch_of(is_off_topic, quarter, depth) AS
(is_off_topic::BIGINT << 62) + (quarter << 31) + if(getvariable('is_best_first'), 0, depth);

CREATE OR REPLACE TEMP TABLE chosen AS
SELECT url, depth
FROM queued
WHERE batch_of(is_off_topic, quarter, depth)
    = (SELECT min(batch_of(is_off_topic, quarter, depth)) FROM queued)
ORDER BY place
-- A batch grows with the crawl, so that a million pages take under a hundred steps.
LIMIT least(
    getvariable('room'),
    if(getvariable('is_best_first'), greatest(20, getvariable('spent') // 8), getvariable('room'))
);

-- What the budget once held back keeps that mark until it is chosen, or else a slightly larger budget
-- would change every row.
CREATE OR REPLACE TEMP TABLE decisions AS
SELECT url, true AS is_chosen, NULL AS held_by FROM chosen
UNION ALL
FROM (
    SELECT url, false, coalesce(held_by, if(is_spent, 'max_pages', NULL)) AS now_held_by
    FROM (SELECT *, getvariable('room') = 0 OR was_held_by = 'max_pages' AS is_spent FROM waiting)
    WHERE now_held_by IS DISTINCT FROM was_held_by
)
ANTI JOIN chosen USING (url);

CREATE OR REPLACE TEMP TABLE updates AS
SELECT reach.* REPLACE (decisions.is_chosen AS is_chosen, decisions.held_by AS held_by)
FROM reach
JOIN decisions USING (url);

DELETE FROM changes WHERE url IN (SELECT url FROM updates);
INSERT INTO changes FROM updates;

INSERT INTO unsettled BY NAME
SELECT url, host, domain, 0 AS hops, depth, false AS is_sitemap FROM updates SEMI JOIN chosen USING (url);
