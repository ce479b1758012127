-- Chooses the next URLs to fetch among those that discovery knows of.
--
-- `waiting` has the candidates, in order of merit. Each rule against traps and each limit then names
-- itself in `held_by` of the URLs that it keeps out. The best of the rest become the table `chosen`,
-- and are added to `unsettled`. `changes` gets these decisions.
-- reads: changes, fetched, queued, reach, spent, unsettled, waiting
-- makes: chosen, changes, unsettled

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
