-- Finds the soft 404s that their number gives away: many URLs of a host with one page.
-- reads: answers, crowds, findings, is_home, likeness, made_up, stem_of, rest_of, says, shown
-- makes: findings
-- only if: FROM crowds

CREATE TEMP TABLE members AS FROM answers JOIN crowds USING (url);

-- A crowd's template is its commonest page.
CREATE TEMP TABLE models AS
FROM members
SEMI JOIN (
    SELECT arg_min(hash, hash::HUGEINT - (copies::HUGEINT << 64)) AS hash
    FROM (
        SELECT crowd, min(hash(url)) AS hash, count(*) AS copies
        FROM members
        GROUP BY crowd, sketch[1], sketch[2], spaces, if(spaces IS NULL, fingerprint, 0)
    )
    GROUP BY crowd
) ON hash = hash(url);

CREATE TEMP TABLE in_templates AS
SELECT
    page.url,
    page.host,
    crowd,
    stem_of(page.key) AS stem,
    says(page, 'not_found') AS says_so,
    page.fingerprint = template.fingerprint OR contains(shown(page), rest_of(stem)) AS is_exact
FROM members AS page
JOIN models AS template USING (crowd)
WHERE likeness(page, template, echoes := 2) = 'same'
    AND NOT is_home(page.key)
    AND coalesce(is_home(page.canonical_key), true);  -- One that names another may be a real copy.

INSERT INTO findings
SELECT url, 'soft_404', 'is one of many URLs with one page, which says that it is missing', 7, false
FROM in_templates
WHERE says_so
QUALIFY count(DISTINCT stem) OVER (PARTITION BY crowd) >= getvariable('crowd');

INSERT INTO findings
SELECT url, 'soft_404', 'is one of many URLs with one page', 8, false
FROM (
    SELECT url, crowd, stem, hash(list_filter(links, lambda link: link <> url)) AS link_hash
    FROM (SELECT url, links FROM stored.settled WHERE detail = 'html')
    JOIN (FROM in_templates ANTI JOIN made_up USING (host) WHERE is_exact) USING (url)
)
QUALIFY count(DISTINCT stem) OVER (PARTITION BY crowd, link_hash) >= getvariable('silent_crowd');
