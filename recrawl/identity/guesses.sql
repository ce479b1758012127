-- Guesses from its spelling alone which page an unrequested link names. It must fit exactly one.

CREATE TEMP TABLE spelled AS
SELECT url, if(contains(url, '='), untracked(url), url) AS plain_url, key_of(url) AS key
FROM unrequested;

CREATE TEMP TABLE fitting AS
SELECT url, key, host, page_url FROM answers SEMI JOIN spelled USING (key) JOIN names USING (url);

-- On these sites, `www.` has been seen to make a difference.
CREATE TEMP TABLE split_sites AS
SELECT DISTINCT site_of(key) AS site
FROM real_pages
SEMI JOIN (FROM memberships WHERE NOT by_claim) USING (url)
GROUP BY key
HAVING count(DISTINCT host) > 1 AND count(DISTINCT title) > 1;

-- A URL that was requested without its trackers settles the matter, whatever its answer was.
INSERT INTO guesses
SELECT link.url, page_url, 'tracking or session parameter'
FROM spelled AS link
JOIN fitting ON fitting.url = plain_url
UNION ALL
SELECT link.url, min(first_page), 'spelling'
FROM (FROM spelled ANTI JOIN requested ON hash = hash(plain_url)) AS link
JOIN (
    SELECT
        key,
        if(site_of(key) IN (FROM split_sites), host, NULL) AS only_host,
        min(page_url) AS first_page,
        max(page_url) AS last_page
    FROM fitting
    GROUP BY ALL
) USING (key)
WHERE only_host IS NULL OR only_host = rtrim(web.host_of(link.url), '.')
GROUP BY link.url
HAVING min(first_page) = max(last_page);
