-- Chooses the next URLs to fetch among those that discovery knows of.
--
-- `waiting` has the candidates, in order of merit. Each rule against traps and each limit then names
-- itself in `held_by` of the URLs that it keeps out. The best of the rest become the table `chosen`,
-- and the view `next_reach` is the table `reach` with those decisions.

CREATE OR REPLACE TEMP TABLE fetched AS
SELECT host, shape(url) AS shape, depth, count(*) AS urls, count_if(in_calendar) AS in_calendar
FROM reach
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
    shape(url) AS shape,
    depth,
    in_calendar,
    priority IS NOT NULL AS is_known,
    coalesce(score, 0) < 0.5 AND getvariable('is_focused') AS is_off_topic,
    row_number() OVER (
        ORDER BY
            if(getvariable('is_best_first'), coalesce(score, priority), NULL) DESC NULLS LAST,
            depth,
            priority DESC NULLS LAST,
            strlen(url),
            url
    ) AS place,
    NULL::VARCHAR AS held_by
FROM reach
ANTI JOIN stored.latest USING (url)
LEFT JOIN priorities USING (url)
WHERE NOT is_chosen;

-- Traps are parts of a site that make up URLs without end.

UPDATE waiting SET held_by = 'max_repeats' WHERE most_repeats(url) > getvariable('max_repeats');

UPDATE waiting SET held_by = 'max_series'
FROM (
    SELECT host, shape FROM fetched GROUP BY ALL HAVING count(*) >= getvariable('max_series')
) AS long
WHERE held_by IS NULL AND long.host = waiting.host AND long.shape = waiting.shape;

UPDATE waiting SET held_by = 'max_calendar_pages'
WHERE place IN (
    SELECT place
    FROM (FROM waiting WHERE in_calendar AND held_by IS NULL)
    LEFT JOIN (SELECT host, sum(in_calendar) AS before FROM fetched GROUP BY host) USING (host)
    QUALIFY coalesce(before, 0) + row_number() OVER (PARTITION BY host ORDER BY place)
        > getvariable('max_calendar_pages')
);

-- A shape that has come at several depths may be a trap of any kind. Each time that it has used a
-- quarter of a limit, it lets all others go first.
CREATE OR REPLACE TEMP MACRO quarters(earlier, most) AS coalesce(earlier * 4 // most, 0);

CREATE OR REPLACE TEMP TABLE queued AS
WITH
    anywhere AS (
        SELECT shape, sum(urls) AS urls FROM fetched GROUP BY shape HAVING count(DISTINCT depth) > 1
    ),
    on_host AS (SELECT host, shape, sum(urls) AS urls FROM fetched GROUP BY ALL HAVING count(*) > 1)
SELECT url, host, depth, place, [is_off_topic::BIGINT, if(is_known, 0, quarter)] AS tier
FROM (
    SELECT
        *,
        greatest(
            quarters(
                anywhere.urls + row_number() OVER (PARTITION BY shape ORDER BY place) - 1,
                getvariable('max_pages')
            ),
            quarters(
                on_host.urls + row_number() OVER (PARTITION BY host, shape ORDER BY place) - 1,
                getvariable('max_pages_per_host')
            )
        )::BIGINT AS quarter
    FROM waiting
    LEFT JOIN anywhere USING (shape)
    LEFT JOIN on_host USING (host, shape)
    WHERE held_by IS NULL
);

-- The limits on pages, for each host and in all.

UPDATE waiting SET held_by = 'max_pages_per_host'
WHERE place IN (
    SELECT place
    FROM (FROM queued WHERE getvariable('max_pages_per_host') IS NOT NULL)
    LEFT JOIN spent USING (host)
    QUALIFY coalesce(urls, 0) + row_number() OVER (PARTITION BY host ORDER BY tier, place)
        > getvariable('max_pages_per_host')
);

UPDATE waiting SET held_by = 'max_pages' WHERE held_by IS NULL AND getvariable('room') = 0;

CREATE OR REPLACE TEMP TABLE chosen AS
SELECT url, depth
FROM queued
SEMI JOIN (FROM waiting WHERE held_by IS NULL) USING (place)
QUALIFY rank() OVER (ORDER BY tier, if(getvariable('is_best_first'), 0, depth)) = 1
ORDER BY place
-- A batch grows with the crawl, so that a million pages take under a hundred steps.
LIMIT least(
    getvariable('room'),
    if(getvariable('is_best_first'), greatest(20, getvariable('spent') // 8), getvariable('room'))
);

CREATE OR REPLACE TEMP VIEW next_reach AS
SELECT
    reach.* REPLACE (is_chosen OR chosen.url IS NOT NULL AS is_chosen, waiting.held_by AS held_by)
FROM reach
LEFT JOIN chosen USING (url)
LEFT JOIN waiting USING (url);
