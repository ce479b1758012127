-- Finds the URLs that send their visitors to a form, to sign in or to consent to cookies. No one sign
-- is enough, since many real pages have such a form in a corner.
-- reads: decoded, findings, is_blank, is_home, jumps, stem_of, rest_of, says, served, site_of
-- makes: findings
-- only if: FROM jumps

CREATE TEMP MACRO is_named(key, words) AS
regexp_matches(
    key,
    '(^([^?]*/)?|[?&](action|content|do|mode|page|title|view)=(\w+(:|%3A))?)' || getvariable(words) || '([./;?&]|$)'
);

CREATE TEMP MACRO is_titled(page, words) AS coalesce(
    regexp_matches(page.title, '(^|\pP |\| )' || getvariable(words) || '($| \pP|: | \|)'), false
);

-- What a host's other pages are like. Some sites ask for a password in the frame around each.
CREATE TEMP TABLE usual AS
SELECT host, floor(avg(password_fields) + 0.25) AS usual_fields, avg(size) AS usual_size
FROM served
SEMI JOIN (SELECT page.host FROM jumps WHERE page.password_fields > 0) USING (host)
ANTI JOIN jumps ON jumps.end_url = served.url AND contains(end_url, '?')
WHERE size IS NOT NULL
GROUP BY host
HAVING min(web.hash(title)) < max(web.hash(title)) OR count(*) > 2;

-- The titles of the pages at other stems, on the hosts where URLs are sent with a query.
CREATE TEMP TABLE other_titles AS
SELECT DISTINCT host, web.hash(title) AS title
FROM served
SEMI JOIN (SELECT page.host FROM jumps WHERE contains(end_key, '?')) USING (host)
ANTI JOIN jumps ON stem_of(end_key) = stem_of(served.key);

CREATE TEMP TABLE wall_signs AS
SELECT
    url,
    -- The form is told where the visitor came from.
    contains(end_url, '=') AND (
        contains(decoded(decoded(end_url)) || '&', '=' || decoded(web.path_of(url)) || '&')
        OR contains(decoded(decoded(regexp_replace(end_url, '^[^?]*', ''))), decoded(stem_of(key)))
    ) AS returns,
    regexp_matches(end_url, '[?&]' || getvariable('return_parameters') || '=') AS names_way_back,
    regexp_matches(end_url, '[?&]' || getvariable('source_parameters') || '=') AS names_source,
    count(*) OVER (PARTITION BY end_stem, content)
        > count(*) OVER (PARTITION BY end_stem, content, rest_of(key)) AS is_shared,
    is_made_up_sent OR (
        count(DISTINCT key) OVER (PARTITION BY end_stem) >= getvariable('crowd')
        AND coalesce(
            page.excerpt.length <= getvariable('short_text'), page.size < usual_size, page.domain <> domain, true
        )
    ) AS is_crowded,
    coalesce(page.password_fields > coalesce(usual_fields, 0), false) AS asks_password,
    coalesce(page.excerpt.has_form AND page.excerpt.length <= 1500, false) AS is_form,
    is_form AND page.excerpt.length <= getvariable('short_text') AS is_short_form,
    is_blank(page) AS is_blank,
    is_form AND page.password_fields = 0 AND page.distinct_links <= 10 AS is_lone_form,
    coalesce(page.excerpt.length <= 300 AND page.distinct_links <= 10, false) AS is_bare,
    says(page, 'cookies') AS tells_of_cookies,
    is_named(end_key, 'login') OR is_titled(page, 'login') AS is_called_login,
    is_named(end_key, 'consent') OR is_titled(page, 'consent') AS is_called_consent,
    is_named(end_key, 'login') AND is_titled(page, 'login') AS is_twice_called,
    site_of(end_key) <> site_of(key) AND is_named(site_of(end_key), 'consent') AS has_own_host,
    is_home(end_key) AND NOT (is_called_login OR is_called_consent) AS is_home,
    page.domain <> domain AS is_abroad,
    page.password_fields > 0 OR says(page, 'login') AS tells_of_login
FROM (
    SELECT
        *,
        stem_of(end_key) AS end_stem,
        -- A title tells that two pages are one only if the site does not give it to all.
        if(
            page.host IN (SELECT host FROM other_titles)
                AND web.hash(page.host, web.hash(page.title))
                    NOT IN (SELECT web.hash(host, title) FROM other_titles),
            web.hash(page.title),
            web.hash(page.title, [page.spaces, page.word_sum, page.distinct_links])
        ) AS content,
        coalesce(end_stem = stem_of(made_up_end_key), false) AS is_made_up_sent
    FROM jumps
    LEFT JOIN usual ON usual.host = page.host
)
-- A sign-in page may itself have moved.
WHERE NOT (is_named(key, 'login') OR is_named(key, 'consent')) AND stem_of(key) <> end_stem;

INSERT INTO findings
SELECT url, finding.kind, finding.evidence, 2, true
FROM (
    SELECT
        url,
        CASE
            WHEN is_home THEN NULL
            WHEN asks_password AND (returns OR is_crowded OR is_called_login OR is_bare)
                THEN {kind: 'login_wall', evidence: 'is sent to a form that asks for a password'}
            WHEN is_called_consent AND (returns OR is_crowded OR is_short_form OR has_own_host)
                THEN {kind: 'consent_wall', evidence: 'is sent to a page that is named for consent'}
            WHEN is_called_login AND (returns OR is_crowded OR is_short_form OR is_twice_called)
                THEN {kind: 'login_wall', evidence: 'is sent to a page that is named for signing in'}
            WHEN is_lone_form AND tells_of_cookies AND (returns OR (is_crowded AND is_bare))
                THEN {kind: 'consent_wall', evidence: 'is sent to a form about cookies'}
            WHEN is_bare AND tells_of_cookies AND returns AND NOT names_source
                THEN {kind: 'consent_wall', evidence: 'is sent to a short notice about cookies'}
        END AS finding
    FROM wall_signs
)
WHERE finding IS NOT NULL;

-- Where the words and the form are unknown, the way back tells. This ranks below the test for an
-- error page, which may be given the way back too.
INSERT INTO findings
SELECT
    url,
    if(tells_of_login OR NOT (tells_of_cookies OR is_abroad OR is_bare), 'login_wall', 'consent_wall'),
    'is sent to a page that is told the way back to it',
    7,
    true
FROM wall_signs
WHERE returns AND NOT (is_home OR names_source)
    AND (names_way_back OR is_shared OR is_blank OR (is_lone_form AND (is_bare OR is_abroad)));
