-- The pages of the two crawls. Variable: identity. Under `page` they are the nodes, and under `url` all
-- URLs that have answered. A URL is known by its hash.
-- reads: earlier_ends, key_of, rest_of, site_of
-- makes: old_pages, new_pages, earlier_names, later_names

-- A page that has moved may keep one of the four clues.
CREATE TEMP MACRO pages_of(answers, nodes) AS TABLE
SELECT
    hash,
    id,
    outcome = 'redirect' AS is_redirect,
    web.hash(url_key) AS key,
    web.hash(site_of(url_key)) AS site,
    web.hash(domain) AS domain_hash,
    web.hash(domain, title) AS title_clue,
    web.hash(domain, string_split(url_key, '/')[-1], 'name') AS name_clue,
    -- The notes on two releases may differ only in their numbers.
    web.hash(domain, if(len(text_sketch) > 0, text_sketch::TEXT, fingerprint), regexp_replace(title, '\D+', '', 'g'))
        AS text_clue,
    web.hash(rest_of(url_key), title) AS path_clue
FROM (SELECT *, web.hash(url) AS hash, key_of(url) AS url_key FROM query_table(answers) WHERE outcome IN ('ok', 'redirect'))
LEFT JOIN (SELECT web.hash(url) AS hash, id::UINTEGER AS id FROM query_table(nodes) WHERE id IS NOT NULL) USING (hash)
WHERE getvariable('identity') = 'url' OR (id IS NOT NULL AND outcome = 'ok');

CREATE TEMP TABLE old_pages AS FROM pages_of('stored.previous', 'stored.previous_nodes');

CREATE TEMP TABLE new_pages AS FROM pages_of('stored.settled', 'stored.nodes');

-- The URLs that lead to another URL's page.
CREATE TEMP VIEW earlier_names AS SELECT url, web.hash(end_url) AS page FROM earlier_ends;

CREATE TEMP VIEW later_names AS
SELECT url, web.hash(page_url) AS page FROM stored.all_aliases
UNION ALL
SELECT url, web.hash(final_url) FROM stored.fates WHERE fate = 'moved' AND getvariable('identity') = 'url';
