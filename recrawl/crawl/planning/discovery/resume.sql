-- The table `reach` as the last step left it, or else the list.

CREATE OR REPLACE TEMP TABLE reach AS FROM stored.reach;

INSERT INTO reach BY NAME
SELECT url, host, domain, 0 AS depth, true AS is_chosen, false AS in_calendar
FROM stored.urls
WHERE NOT EXISTS (FROM stored.reach);

-- A page is read again if it was fetched again, or a shorter way to it was found.
CREATE OR REPLACE TEMP VIEW unread AS
SELECT url, reach.depth, fetched_at
FROM reach
JOIN stored.latest USING (url)
WHERE read_at IS DISTINCT FROM fetched_at;

CREATE OR REPLACE TEMP TABLE sitemap_links AS
SELECT unnest(pages) AS url, depth FROM wanted_sitemaps JOIN stored.known_sitemaps USING (url);
