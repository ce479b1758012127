-- Compares the pages that may be copies. A copy folds into the first page like it, by the order of
-- preference for a node's URL, so the folds never form a loop.
-- reads: claims, copies, is_home, key_of, likeness, memberships, real_pages, rest_of, site_of, without_view,
-- reads: decoded, stem_of, words_apart
-- makes: copies
-- only if: FROM memberships

CREATE TEMP TABLE compared AS
SELECT
    url, key, domain, title, size, fingerprint, spaces, word_sum, sketch, distinct_links, version,
    nullif(claim, url) AS claim,
    row_number() OVER (
        ORDER BY
            coalesce(claim_key <> key, false),
            NOT (coalesce(canonical_url = url, false) OR url IN (SELECT claim FROM claims)),
            starts_with(url, 'http:'),
            strlen(url),
            url
    ) AS preference
FROM real_pages
LEFT JOIN (SELECT url, claim, claim_key FROM claims) USING (url)
SEMI JOIN (
    SELECT web.rough_hash(key) AS hash FROM memberships
    UNION ALL
    SELECT web.rough_hash(key_of(url)) FROM memberships
) ON hash = web.rough_hash(real_pages.key);

CREATE TEMP MACRO digits(key) AS regexp_replace(key, '^[^/?]*|\D', '', 'g');

-- A URL such as ?page=2 or /photo/17 is numbered. Its words may well be those of the page that it names.
CREATE TEMP MACRO is_numbered(key, claimed) AS digits(key) <> digits(claimed) AND starts_with(
    regexp_replace(key, '^[^/?]*|\d', '', 'g'),
    regexp_replace(claimed, '^[^/?]*|\d|\?.*|\.\w+$', '', 'g')
);

CREATE TEMP MACRO letters(text) AS lower(text).regexp_replace('[ -/:-@_]', '', 'g');

CREATE TEMP MACRO name_of(key) AS letters(decoded(regexp_extract(stem_of(key), '/([^/]*?)(\.\w+)?$', 1)));

CREATE TEMP TABLE pairs AS
WITH
    -- A few for each key, so that a million session IDs do not make a million million pairs.
    leaders AS (FROM compared QUALIFY row_number() OVER (PARTITION BY key ORDER BY preference) <= getvariable('models'))
SELECT
    copy.url,
    copy.key,
    leader.url AS leader_url,
    leader.key AS leader_key,
    leader.preference,
    by_claim OR coalesce(copy.claim = leader.url, false) AS is_claimed,
    words_apart(copy, leader) IS NULL AND abs(copy.spaces - leader.spaces) <= getvariable('nearly_equal')
        AS is_as_long,
    -- The page, its title and its URL all say so, though the frame around its text may be gone.
    CASE
        WHEN by_claim AND copy.title <> '' AND copy.domain = leader.domain
        THEN leader.key = without_view(copy.key) AND coalesce(copy.spaces <= 20 + 1.25 * leader.spaces, true)
        ELSE false
    END AS is_view,
    -- The title or the URL is this page's alone, and it differs as by a breadcrumb or a note.
    CASE
        WHEN by_claim AND copy.title <> '' AND site_of(copy.key) = site_of(leader.key)
            AND NOT is_numbered(copy.key, leader.key) AND strlen(name_of(leader.key)) > 2
        THEN (name_of(copy.key) = name_of(leader.key) OR contains(letters(copy.title), name_of(leader.key)))
            AND abs(copy.size - leader.size) <= 600 + leader.size / 100
            AND coalesce(words_apart(copy, leader), abs(copy.spaces - leader.spaces) // 3, 0) <= getvariable('note')
        ELSE false
    END AS is_reframed,
    CASE
        WHEN is_view OR is_reframed OR copy.version = leader.version OR copy.fingerprint = leader.fingerprint
            THEN 'same'
        WHEN by_claim AND is_numbered(copy.key, leader.key) THEN NULL
        WHEN NOT by_claim AND copy.key <> leader.key AND words_apart(copy, leader) > 0 THEN NULL
        ELSE likeness(copy, leader)
    END AS grade
FROM memberships
JOIN leaders AS leader USING (key)
JOIN compared AS copy ON copy.url = memberships.url
WHERE leader.preference < copy.preference AND copy.title IS NOT DISTINCT FROM leader.title;

-- On these sites, page after page changes a little with each request.
CREATE TEMP TABLE restless_sites AS
SELECT site_of(key) AS site
FROM pairs
WHERE key = leader_key
GROUP BY site
HAVING count(DISTINCT web.hash(key)) FILTER (grade IN ('close', 'one_size')) >= getvariable('crowd')
    AND count(grade) >= getvariable('restless_share') * count(*);

CREATE TEMP MACRO plain_url(url) AS regexp_replace(url, '^https?|index\.html?$', '', 'g');

-- A link to another path of another site was set for this page. One to the same path may only have
-- come with a copied template, as on the sites of a firm's branches.
CREATE TEMP MACRO is_syndicated(key, claimed) AS
site_of(key) <> site_of(claimed) AND rest_of(key) <> rest_of(claimed) AND NOT is_home(claimed);

-- Less than `same` will do on restless sites, and where two different pages would be unheard of.
CREATE TEMP TABLE alike AS
SELECT row_number() OVER () AS pair, *
FROM pairs
WHERE CASE
    WHEN grade = 'same' THEN true
    WHEN grade IS NULL THEN false
    WHEN key <> leader_key THEN is_claimed AND is_syndicated(key, leader_key) AND (grade = 'close' OR is_as_long)
    WHEN is_claimed AND NOT is_home(key) THEN true
    WHEN plain_url(url) = plain_url(leader_url) THEN true
    WHEN web.path_of(url) || '/' = web.path_of(leader_url) THEN false
    WHEN web.path_of(url) = web.path_of(leader_url) || '/' THEN false
    ELSE site_of(key) IN (FROM restless_sites)
END;

-- Their links must agree too. Most pairs differ at most in `https` and `www.`, which is quick to see.
CREATE TEMP TABLE link_hashes AS
SELECT
    url,
    web.hash(list_aggregate(links, 'string_agg').replace('s://', '://').replace('//www.', '//')) AS hash
FROM stored.settled
SEMI JOIN (SELECT unnest([url, leader_url]) AS url FROM alike) USING (url);

CREATE TEMP TABLE doubtful AS
SELECT pair, key, leader_key, is_view, is_reframed, unnest([alike.url, leader_url]) AS side, unnest([1, 2]) AS bit
FROM alike
JOIN link_hashes AS one USING (url)
JOIN link_hashes AS other ON other.url = leader_url
WHERE one.hash <> other.hash;

-- Links to themselves do not count, nor values that may be tokens or hold the page's own URL. A view
-- may lack any of the page's links, but has few of its own.
CREATE TEMP TABLE unlike AS
SELECT pair
FROM (
    SELECT
        pair,
        if(site_of(link) IN (site_of(key), site_of(leader_key)), rest_of(link), link)
            .regexp_replace('=([^&]{9,}|[^&]*[/%][^&]*)', '=', 'g') AS plain_link,
        is_view,
        is_reframed,
        bit_or(bit) AS sides
    FROM (
        SELECT * REPLACE ([if(is_view, without_view(own), own) FOR own IN [key_of(link)]][1] AS link)
        FROM (
            SELECT pair, key, leader_key, is_view, is_reframed, bit, unnest(links) AS link
            FROM (SELECT url AS side, links FROM stored.settled)
            JOIN doubtful USING (side)
        )
    )
    WHERE link NOT IN (key, leader_key)
    GROUP BY ALL
)
GROUP BY pair
HAVING count_if(sides = 1 OR (sides = 2 AND NOT is_view))
    > if(bool_or(is_view OR is_reframed), 1 + least(count(*) // 4, 12), least(count(*) // 20, 4));

INSERT INTO copies
SELECT url, leader_url, if(is_claimed, 'canonical link', 'same content')
FROM alike
ANTI JOIN unlike USING (pair)
QUALIFY row_number() OVER (PARTITION BY url ORDER BY preference, NOT is_claimed) = 1;
