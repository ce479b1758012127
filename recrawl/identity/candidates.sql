-- Finds the real pages, and which of them may be copies of each other.
-- reads: chains, false_urls, is_home, key_of, loose_key, moves, stem_of, rest_of, served, memberships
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

-- Most pages have a loose key of their own, and so can be no copy but by a claim.
CREATE TEMP TABLE loose_counts AS
SELECT web.rough_hash(loose_key(key)) AS hash, count(*) AS pages FROM real_pages GROUP BY hash;

CREATE TEMP TABLE kin AS
SELECT
    url,
    key,
    -- Under another query only equal bytes will do, and a bare page or a shell shows nothing by those.
    if(title <> '' AND coalesce(excerpt.length > if(excerpt.scripts IS NULL, 40, getvariable('line')), true),
        web.hash(loose_key(key), title), NULL) AS likely,
    [coalesce(fingerprint, web.hash(url)), web.hash(regexp_extract(key, '\?.*'))] AS ties
FROM real_pages
SEMI JOIN (FROM loose_counts WHERE pages > 1) ON hash = web.rough_hash(loose_key(key));

-- Each page is compared with those of its own key, with those of the shortest key among its kin, and
-- with those of its claim's. But many sites name their home page as canonical everywhere.
INSERT INTO memberships
SELECT url, key, false AS by_claim FROM kin QUALIFY count(*) OVER (PARTITION BY web.hash(key)) > 1;

INSERT INTO memberships
SELECT DISTINCT url, first_key, false
FROM (
    SELECT
        url,
        key,
        first(key) OVER (PARTITION BY likely, tie ORDER BY starts_with(url, 'http:'), strlen(url), url)
            AS first_key
    FROM (SELECT url, key, likely, unnest(ties) AS tie FROM kin WHERE likely IS NOT NULL)
)
WHERE first_key <> key;

INSERT INTO memberships
SELECT url, claim_key, true
FROM claims
SEMI JOIN loose_counts ON hash = web.rough_hash(loose_key(claim_key))
WHERE claim_key <> key
    AND (NOT is_home(claim_key) OR rest_of(stem_of(key)) = rest_of(stem_of(claim_key)));
