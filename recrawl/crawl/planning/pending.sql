-- What is to be fetched: all that is wanted and not skipped, or else the sample of it.
-- reads: unsettled, skipped
-- makes: pending, sampled

DELETE FROM unsettled WHERE url IN (SELECT url FROM skipped);

-- The step that chose these checks has applied the exclusions and the limits.
INSERT INTO unsettled BY NAME
SELECT url, host, domain, hops, depth, false AS is_sitemap, check_kind
FROM stored.due_checks
ANTI JOIN stored.checks USING (url, check_kind)
ANTI JOIN stored.latest USING (url)
ANTI JOIN unsettled USING (url);

CREATE OR REPLACE TEMP TABLE sampled AS
SELECT url, host, domain
FROM stored.urls ANTI JOIN skipped USING (url)
WHERE getvariable('sample') IS NOT NULL
ORDER BY md5_number(getvariable('seed') || ' ' || url)
LIMIT coalesce(getvariable('sample'), 0);

CREATE OR REPLACE TEMP VIEW pending AS
FROM unsettled
WHERE getvariable('sample') IS NULL OR hops > 0 OR url IN (SELECT url FROM sampled);
