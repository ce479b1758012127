-- Begins a step.
-- reads: changes, reach, unchanged, wanted_sitemaps
-- makes: changes, unread, sources, sitemap_links

-- The first step starts from the list.
INSERT INTO changes BY NAME
SELECT url, host, domain, 0 AS depth, true AS is_chosen, false AS in_calendar
FROM stored.urls
WHERE NOT EXISTS (FROM stored.reach);

-- Links that were out of scope have left no trace.
INSERT INTO changes
FROM (FROM unchanged WHERE read_at IS NOT NULL AND getvariable('has_scope_changed'))
ANTI JOIN changes USING (url);

UPDATE changes SET read_at = NULL WHERE getvariable('has_scope_changed');

-- A page is read again if it was fetched again, or a shorter way to it was found.
CREATE OR REPLACE TEMP MACRO unread(known) AS TABLE
SELECT urls.*, fetched_at
FROM query_table(known) AS urls
JOIN stored.latest USING (url)
WHERE read_at IS DISTINCT FROM fetched_at;

CREATE OR REPLACE TEMP TABLE sources AS FROM unread('reach');

CREATE OR REPLACE TEMP TABLE sitemap_links AS
SELECT unnest(pages) AS url, depth FROM wanted_sitemaps JOIN stored.known_sitemaps USING (url);
