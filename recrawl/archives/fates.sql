-- Gives each capture its fate, and makes the table `chosen` of those that become rows of the pages.
-- Variable: unwanted, the fate of a URL that is not wanted.
-- reads: best, screened, wanted
-- makes: chosen, new_captures

-- The checks of a crawl stay checks, so that page identity has the same evidence as it had there.
CREATE TEMP TABLE chosen AS
SELECT
    place, source, fetched_at, outcome, etag, last_modified,
    coalesce(wanted.hops, 1) AS hops,
    if(wanted.url IS NULL, check_kind, NULL) AS check_kind
FROM best
LEFT JOIN wanted ON wanted.url = if(is_only_check, NULL, best.url)
WHERE wanted.url IS NOT NULL OR best.check_kind IS NOT NULL
ORDER BY source;

CREATE TEMP VIEW new_captures AS
SELECT
    screened.* EXCLUDE (place),
    CASE
        WHEN flaw IS NOT NULL THEN flaw
        WHEN best.place IS NULL THEN 'other_capture'
        WHEN chosen.place IS NULL THEN getvariable('unwanted')
        WHEN chosen.check_kind IS NOT NULL THEN 'check'
        ELSE 'kept'
    END AS fate
FROM screened
LEFT JOIN (SELECT place FROM best) AS best ON best.place = screened.place
LEFT JOIN (SELECT place, check_kind FROM chosen) AS chosen ON chosen.place = screened.place;
