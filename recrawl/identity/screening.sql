-- The rules that one look at a URL settles, and the few pages that the others need to see.
-- reads: answers, chains, findings, is_blank, served, shown, without_paths
-- makes: findings, names_domain, offers, parking_signs, crowds

CREATE TEMP MACRO has_provider(urls) AS coalesce(
    regexp_matches(
        urls, '(^| )(https?:)?//([^/ ]+\.)?' || getvariable('parking_providers') || '(/|\?| |$)'
    ),
    false
);

CREATE TEMP MACRO names_domain(page, domain) AS contains(lower(shown(page)), domain);

CREATE TEMP MACRO offers(page, domain) AS
regexp_matches(replace(lower(shown(page)), domain, 'domain'), getvariable('for_sale'));

INSERT INTO findings
SELECT url, 'needs_script', 'has scripts, but no text or links', 4, false
FROM served AS page
WHERE distinct_links = 0 AND is_blank(page)
UNION ALL
SELECT url, 'parked', 'is sent to a known seller of domains', 1, true
FROM chains
WHERE has_provider(end_url) AND NOT has_provider(url)
    AND (changes_path OR web.path_of(url) = '/');

-- The answers that look like parking pages.
CREATE TEMP TABLE parking_signs AS
SELECT
    url,
    CASE
        WHEN has_provider(excerpt.scripts)
            OR regexp_matches(excerpt.scripts, getvariable('parking_scripts'))
            OR regexp_matches(excerpt.root_attributes, getvariable('parking_attributes'))
            THEN 'a parking service''s script'
        WHEN offers(page, domain) AND (names_domain(page, domain) OR excerpt.length <= getvariable('brief_text'))
            THEN 'an offer to sell the domain'
    END AS sign
FROM answers AS page
WHERE outcome = 'ok' AND sign IS NOT NULL;

-- The pages that have the title and the number of links of at least two others on their host.
CREATE TEMP TABLE crowds AS
WITH keyed AS MATERIALIZED (
    SELECT
        url,
        hash(host, distinct_links, if(contains(title, '/'), without_paths(title), title)) AS crowd
    FROM served
    WHERE fingerprint IS NOT NULL
)
FROM keyed SEMI JOIN (SELECT crowd FROM keyed GROUP BY crowd HAVING count(*) >= getvariable('crowd'))
    USING (crowd);
