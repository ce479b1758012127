-- The rules that one look at a URL settles, and the few pages that the others need to see.
-- reads: answers, before, chains, findings, is_about_missing, is_blank, is_home, says, served, shown, stem_of,
-- reads: says_only, title_parts
-- makes: findings, names_domain, offers, stock_signs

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
    AND (changes_path OR web.path_of(url) = '/')
UNION ALL
-- A page at a URL such as /status/404 is about missing pages. Several with one title and a line of text are not.
SELECT url, 'soft_404', 'says that it is missing', 5, false
FROM served
WHERE says_missing OR CASE WHEN excerpt.length <= getvariable('line') THEN regexp_matches(title, getvariable('not_found')) END
QUALIFY (says_missing AND NOT is_about_missing(url))
    OR (NOT is_home(key) AND count(DISTINCT web.hash(stem_of(key))) OVER (PARTITION BY host, title) >= getvariable('crowd'));

-- The answers that look like a parking page or a placeholder.
CREATE TEMP TABLE stock_signs AS
SELECT url, sign, if(regexp_matches(sign, 'park|sell'), 'parked', 'placeholder') AS kind
FROM (
    SELECT
        url,
        CASE
            WHEN has_provider(excerpt.scripts)
                OR regexp_matches(excerpt.scripts, getvariable('parking_scripts'))
                OR regexp_matches(excerpt.root_attributes, getvariable('parking_attributes'))
                THEN 'a parking service''s script'
            WHEN offers(page, domain) AND (names_domain(page, domain) OR excerpt.length <= getvariable('brief_text'))
                THEN 'an offer to sell the domain'
            WHEN excerpt IS NULL THEN NULL
            WHEN regexp_matches(if(excerpt.length <= getvariable('short_text'), shown(page), title), getvariable('default_pages'))
                THEN 'a default page'
            WHEN excerpt.length <= getvariable('line') AND (
                says_only(concat_ws(chr(10), title_parts(title), before(notice, chr(10))), getvariable('placeholders'))
                OR (distinct_links = 0 AND strlen(replace(excerpt.text, domain, '')) <= 60 AND says(page, 'placeholders'))
            ) THEN 'a notice in place of the site'
        END AS sign
    FROM answers AS page
    WHERE outcome = 'ok'
)
WHERE sign IS NOT NULL;

-- Whatever its words are, one home page with one set of links on unrelated domains is their host's.
-- A firm's domains are related, as its page names the firm or leads on. An app or a form may be anyone's.
CREATE TEMP TABLE fronts AS
SELECT
    url,
    domain,
    web.hash(text) AS text_hash,
    list_bool_or([contains(before(domain, '.'), word) FOR word IN regexp_extract_all(text[:40], '[a-z]{5,}')])
        OR contains(text, before(domain, '.')) AS names_owner
FROM (
    SELECT url, domain, lower(shown(page)).replace(host, '').replace(domain, '') AS text
    FROM served AS page
    WHERE excerpt.length BETWEEN 100 AND getvariable('template_text') AND title <> ''
        AND NOT excerpt.has_form AND how IS NULL AND is_home(key)
)
WHERE NOT contains(text, 'javascript')
QUALIFY count(*) OVER (PARTITION BY text_hash) > getvariable('other_domains');

INSERT INTO stock_signs
SELECT url, 'a page that unrelated domains show too', 'placeholder'
FROM (
    SELECT fronts.*, len([link FOR link IN links IF link <> url AND link ^@ web.origin_of(url)]) > 0 AS leads_on,
        web.hash(text_hash, replace(array_to_string(links, ' '), fronts.domain, '')) AS template
    FROM (SELECT url, links FROM stored.settled WHERE excerpt.length <= getvariable('template_text'))
    JOIN (FROM fronts ANTI JOIN stock_signs USING (url)) AS fronts USING (url)
)
WINDOW alike AS (PARTITION BY template)
QUALIFY count(DISTINCT web.hash(before(domain, '.'))) OVER alike > getvariable('other_domains')
    AND NOT bool_or(names_owner OR leads_on) OVER alike;
