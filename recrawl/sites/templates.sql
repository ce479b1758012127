-- Finds the links that seem to be in the main content of most pages of a site, and so are part of its
-- template. Each host of a site is judged by itself.
-- reads: folder_of, with_places
-- makes: new_template_links

CREATE TEMP MACRO many_pages() AS 10;

CREATE TEMP VIEW real_pages AS
FROM (SELECT url, host FROM stored.settled WHERE size IS NOT NULL)
ANTI JOIN stored.aliases USING (url)
ANTI JOIN (FROM stored.suspects WHERE is_dropped) USING (url);

CREATE TEMP TABLE judged AS
SELECT web.hash(url) AS hash, web.hash(host, place) AS site, folder_of(place) AS folder FROM with_places('real_pages');

CREATE TEMP TABLE sizes AS SELECT site, count(*) AS pages FROM judged GROUP BY site HAVING pages >= many_pages();

CREATE TEMP VIEW cited AS
SELECT site, host, folder, unnest(content_links) AS link
FROM stored.settled
JOIN (FROM judged SEMI JOIN sizes USING (site)) ON hash = web.hash(url);

CREATE TEMP TABLE usual AS
SELECT site, link
FROM (SELECT site, web.hash(link) AS link, count(*) AS found FROM cited GROUP BY ALL HAVING found > many_pages() // 2)
JOIN sizes USING (site)
WHERE found > pages / 2;

SET VARIABLE has_templates = EXISTS (FROM usual);

CREATE TEMP VIEW new_template_links AS
SELECT DISTINCT host, folder, link AS url
FROM (FROM cited WHERE getvariable('has_templates')) AS cited
SEMI JOIN usual ON usual.site = cited.site AND usual.link = web.hash(cited.link)
ORDER BY ALL;
