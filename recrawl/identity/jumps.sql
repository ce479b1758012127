-- Finds the dead URLs that are sent to a home page, an error page or a seller.
-- reads: decoded, findings, is_about_missing, is_blank, is_home, jumps, names_domain, offers, rest_of,
-- reads: says_only, stem_of, without_parameters
-- makes: findings
-- only if: FROM jumps

INSERT INTO findings
SELECT url, 'soft_404', 'is sent where a made-up URL is', 6, NOT is_home(end_key)
FROM jumps
WHERE departure IS NOT NULL AND page.url IS NOT NULL AND (
    end_key = made_up_end_key
    -- An error page may be told which URL was missing.
    OR (stem_of(end_key) = stem_of(made_up_end_key) AND looks_made_up
        AND contains(decoded(end_key), '=' || decoded(web.path_of(departure))))
)
UNION ALL
SELECT url, 'soft_404', 'is sent to a page for missing ones', 1, true
FROM jumps
WHERE page.url IS NOT NULL AND NOT is_about_missing(url) AND (
    page.says_missing OR contains(end_url, '?aspxerrorpath=') OR says_only(
        rest_of(stem_of(end_key)).regexp_extract('(?i)^/(?:[a-z]{2}/|\w*error\w*/)*([^/.]+)(?:\.\w+)?$', 1),
        '404|' || getvariable('not_found')
    )
)
UNION ALL
SELECT url, 'soft_404', 'is one of many URLs that are sent to the home page', 7, false
FROM jumps
WHERE departure IS NOT NULL AND NOT is_checked AND is_home(end_key) AND page.url IS NOT NULL
QUALIFY count(DISTINCT web.path_of(departure)) OVER (PARTITION BY web.host_of(departure), end_key)
    >= getvariable('crowd');

INSERT INTO findings
SELECT
    url,
    'parked',
    if(
        says_so,
        'is sent to a page that offers its domain for sale',
        'is sent, as any URL is, to another site''s page about its domain'
    ),
    if(says_so, 1, 3),
    true
FROM (
    SELECT
        url,
        offers(page, domain) AS says_so,
        contains(lower(end_url), domain) AS is_in_url,
        -- A site that has been renamed may be told of its old name, and has much else to say.
        contains(
            lower(without_parameters(end_url, '&' || getvariable('source_parameters') || '=[^&]*')),
            domain
        ) AS is_its_subject,
        coalesce(page.excerpt.length <= getvariable('brief_text'), page.distinct_links <= 20) AS is_brief,
        is_blank(page) AND NOT contains(decoded(end_url), '//' || domain) AS is_blank,
        names_domain(page, domain) AS is_on_page,
        stem_of(end_key) = stem_of(made_up_end_key) AS takes_any_url
    FROM jumps
    WHERE NOT contains(page.host, domain)
)
WHERE CASE
    WHEN says_so THEN is_in_url OR is_on_page OR takes_any_url
    ELSE is_its_subject AND is_brief AND takes_any_url AND (is_on_page OR is_blank)
END;
