-- Finds the real pages, and which of them may be copies of each other.
-- reads: chains, false_urls, is_home, key_of, moves, stem_of, rest_of, served, memberships
-- makes: strays, real_pages, claims, memberships
-- only if: SELECT 1 WHERE getvariable('identity') = 'page'

-- A page that a check found counts for as long as one of the crawl's own URLs leads to it.
CREATE TEMP TABLE strays AS
SELECT url
FROM (FROM served WHERE check_kind IS NOT NULL)
ANTI JOIN false_urls USING (url)
ANTI JOIN (
    SELECT end_url AS url FROM chains SEMI JOIN (FROM moves WHERE check_kind IS NULL) USING (url)
) USING (url);

CREATE TEMP VIEW real_pages AS
FROM served ANTI JOIN false_urls USING (url) ANTI JOIN strays USING (url);

-- A page's claim is the other URL to which its canonical link leads.
CREATE TEMP TABLE claims AS
SELECT
    page.url,
    page.key,
    coalesce(end_url, page.canonical_url) AS claim,
    if(end_url IS NULL, page.canonical_key, key_of(end_url)) AS claim_key
FROM (FROM real_pages WHERE canonical_key IS NOT NULL) AS page
LEFT JOIN chains ON chains.url = page.canonical_url;

-- Each page is compared with those of its own key, and with those of its claim's. But many sites
-- name their home page as canonical everywhere.
INSERT INTO memberships
WITH counts AS MATERIALIZED (
    SELECT hash(key) AS hash, count(*) AS pages FROM real_pages GROUP BY hash
)
SELECT url, key, false AS by_claim
FROM real_pages
SEMI JOIN (FROM counts WHERE pages > 1) ON hash = hash(key)
UNION ALL
SELECT url, claim_key, true
FROM claims
SEMI JOIN counts ON hash = hash(claim_key)
WHERE claim_key <> key
    AND (NOT is_home(claim_key) OR rest_of(stem_of(key)) = rest_of(stem_of(claim_key)));
