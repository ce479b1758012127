-- Finds the page that a link means, if its target was never requested as a page. A guess from the
-- spelling alone must fit exactly one page.
-- reads: answers, false_urls, key_of, memberships, new_aliases, new_link_aliases, stem_of, stem_of_url,
-- reads: real_pages, site_of, untracked, unwrapped
-- makes: new_link_aliases
-- only if: SELECT 1 WHERE getvariable('identity') = 'page'

CREATE TEMP TABLE requested AS
SELECT web.hash(url) AS hash FROM answers WHERE is_own AND (outcome <> 'blocked' OR status IS NOT NULL);

-- Where each short link leads, once it has left the shorteners.
CREATE TEMP TABLE short_links AS
WITH steps AS MATERIALIZED (
    SELECT url, target FROM answers WHERE NOT is_own AND check_kind = 'short_link' AND how <> 'https_twin'
)
SELECT url, end_url AS target, 'short link' AS evidence FROM stored.chain_ends('steps');

-- Most links are to stems that no answer has, and need no key.
CREATE TEMP TABLE near_links AS
SELECT DISTINCT url
FROM (
    SELECT url, web.rough_hash(stem_of_url(target)) AS stem
    FROM (
        SELECT url, unwrapped(url) AS target
        FROM (
            SELECT unnest(links) AS url FROM stored.settled WHERE outcome = 'ok'
            UNION ALL
            SELECT target FROM short_links
        )
        ANTI JOIN requested ON hash = web.hash(url)
    )
)
SEMI JOIN (SELECT web.rough_hash(stem_of(key)) AS stem FROM answers WHERE is_own) USING (stem);

INSERT INTO short_links
SELECT url, unwrapped(url) AS target, 'wrapped link' FROM near_links WHERE target <> url;

CREATE TEMP TABLE unrequested AS
SELECT url, web.hash(if(contains(url, '='), untracked(url), url)) AS plain_hash, web.hash(key_of(url)) AS key_hash
FROM (
    FROM near_links ANTI JOIN short_links USING (url)
    UNION ALL
    SELECT DISTINCT target FROM (FROM short_links WHERE evidence = 'wrapped link')
    ANTI JOIN requested ON hash = web.hash(target)
    ANTI JOIN near_links ON near_links.url = target
);

-- On these sites, `www.` has been seen to make a difference.
CREATE TEMP TABLE split_sites AS
SELECT DISTINCT site_of(key) AS site
FROM real_pages
SEMI JOIN (FROM memberships WHERE NOT by_claim) USING (url)
GROUP BY key
HAVING min(web.hash(host)) < max(web.hash(host)) AND min(web.hash(title)) < max(web.hash(title));

-- The requested URLs that a link may mean, each with its page.
CREATE TEMP TABLE fitting AS
SELECT hash, key_hash, only_host, coalesce(page_url, url) AS page_url
FROM (
    SELECT
        url,
        web.hash(url) AS hash,
        web.hash(key) AS key_hash,
        outcome,
        if(site_of(key) IN (FROM split_sites), host, NULL) AS only_host
    FROM answers
    SEMI JOIN (SELECT key_hash FROM unrequested UNION ALL SELECT web.hash(key_of(target)) FROM short_links)
        ON key_hash = web.hash(answers.key)
    WHERE is_own
)
ANTI JOIN (SELECT web.hash(url) AS hash FROM false_urls) USING (hash)
LEFT JOIN (SELECT web.hash(url) AS hash, page_url, true AS is_alias FROM new_aliases) USING (hash)
WHERE if(is_alias, page_url IS NOT NULL, outcome = 'ok');

-- A URL that was requested without its trackers settles the matter, whatever its answer was.
CREATE TEMP TABLE guesses AS
SELECT url, plain_hash AS hash, 'tracking or session parameter' AS evidence
FROM unrequested SEMI JOIN requested ON hash = plain_hash
UNION ALL
SELECT url, hash, 'spelling'
FROM (FROM unrequested ANTI JOIN requested ON hash = plain_hash)
JOIN (
    SELECT key_hash, web.hash(only_host) AS host_hash, min(hash) AS hash
    FROM fitting
    GROUP BY ALL
    HAVING min(web.hash(page_url)) = max(web.hash(page_url))
) USING (key_hash)
WHERE host_hash = web.hash(NULL::TEXT) OR host_hash = web.hash(rtrim(web.host_of(url), '.'));

INSERT INTO new_link_aliases
SELECT url, page_url, evidence
FROM (
    FROM guesses ANTI JOIN short_links USING (url)
    UNION ALL
    SELECT short_links.url, coalesce(hash, web.hash(target)), short_links.evidence
    FROM short_links LEFT JOIN guesses ON guesses.url = target
)
JOIN fitting USING (hash);
