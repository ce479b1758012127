-- Finds the pages that are like their host's answer to a made-up URL. The test is from Bar-Yossef et
-- al. 2004, "Sic transit gloria telae".
-- reads: answers, findings, is_blank, is_home, jumps, likeness, made_up, stem_of, says, served, shown, unquoted
-- makes: findings
-- only if: FROM made_up WHERE outcome = 'ok'

-- If that URL was sent away, it may have been to a real page, so only pages at that stem count.
CREATE TEMP TABLE templates AS
SELECT
    *,
    if(is_sent_away, stem_of(key), NULL) AS stem,
    regexp_matches(shown(made_up), '-check-\d{6}') AS echoes,
    regexp_matches(coalesce(title, ''), '-check-\d{6}') AS echoes_in_title,
    says(made_up, 'not_found') AS is_notice
FROM made_up
WHERE outcome = 'ok' AND (NOT is_sent_away OR contains(key, '?'))
QUALIFY row_number() OVER (PARTITION BY url ORDER BY is_sent_away, origin) = 1;

CREATE TEMP VIEW beside_templates AS FROM served SEMI JOIN templates USING (host);

-- A title tells nothing if it is the site's usual one: that of its home page, or of most pages.
CREATE TEMP TABLE host_titles AS
SELECT
    host,
    count(*) AS titles,
    bool_and(are_lines) AS has_only_lines,  -- An app shows no more at any URL.
    if(2 * max(titled) > sum(titled), arg_max(title_hash, titled), NULL) AS usual_title
FROM (
    SELECT
        host,
        web.hash(title) AS title_hash,
        count(*) AS titled,
        bool_and(coalesce(excerpt.length <= getvariable('line'), false)) AS are_lines
    FROM beside_templates
    GROUP BY ALL
)
GROUP BY host;

CREATE TEMP TABLE home_titles AS SELECT web.hash(host, title) FROM beside_templates WHERE is_home(key);

CREATE TEMP TABLE lone_hosts AS
SELECT host FROM answers SEMI JOIN templates USING (host) WHERE is_own
GROUP BY host HAVING min(web.hash(key)) = max(web.hash(key));

CREATE TEMP TABLE like_templates AS
FROM (
    SELECT
        page.url,
        is_sent_away,
        is_blank(template) OR (
            has_only_lines AND coalesce(template.excerpt.scripts <> '', false)
            AND NOT (echoes OR is_notice)
        ) AS is_shell,
        regexp_matches(coalesce(page.title, ''), getvariable('not_found')) AS says_so,
        abs(coalesce(page.size - template.size, page.bytes - template.bytes)) AS size_apart,
        -- However its words change, a template's many URLs stand out by their number of them.
        if(
            page.title = template.title AND page.distinct_links = template.distinct_links,
            abs(page.spaces - template.spaces),
            NULL
        ) AS spaces_apart,
        count(*) FILTER (spaces_apart <= 1) OVER of_template
            >= getvariable('crowd') * (1 + count(*) FILTER (spaces_apart BETWEEN 2 AND 15) OVER of_template)
            AS stands_out,
        CASE
            WHEN page.title IS DISTINCT FROM template.title AND NOT echoes_in_title THEN NULL
            WHEN page.title IS DISTINCT FROM template.title
                AND unquoted(page.title, page.url)
                    IS DISTINCT FROM unquoted(template.title, template.url) THEN NULL
            -- A site's only known URL may have the page that it gives for every URL.
            WHEN (is_home(page.key) OR (host IN (FROM lone_hosts) AND NOT (echoes OR is_sent_away OR is_notice)))
                AND NOT (says_so OR is_shell) THEN NULL
            WHEN CASE likeness(page, template, echoes := 2 * echoes::INTEGER)
                WHEN 'same' THEN abs(page.distinct_links - template.distinct_links) <= getvariable('nearly_equal')
                WHEN 'close' THEN page.distinct_links = template.distinct_links
                    AND abs(page.size - template.size) <= 100 + 2 * strlen(template.url)
            END THEN 'is the page that a made-up URL gets'
            WHEN stands_out AND spaces_apart <= 1 AND size_apart <= 200 AND page.size >= getvariable('large_page')
                THEN 'is one of many URLs with the title and length of the page that a made-up URL gets'
            -- What follows is for templates that change, as by suggesting other pages at random.
            WHEN is_shell OR web.hash(host, page.title) IN (FROM home_titles) THEN NULL
            WHEN (says_so AND size_apart <= 2000) OR (
                titles > 2
                AND web.hash(page.title) IS DISTINCT FROM usual_title
                AND abs(page.distinct_links - template.distinct_links) <= 1
                AND size_apart <= 300
            ) THEN 'has the title of the page that a made-up URL gets'
        END AS evidence
    FROM beside_templates AS page
    JOIN templates AS template USING (host)
    JOIN host_titles USING (host)
    WHERE (template.stem IS NULL OR template.stem = stem_of(page.key))
        -- A bare site, as a test makes it, has no titles and nothing better to show at any URL.
        AND (template.title <> '' OR titles > 1 OR NOT has_only_lines OR is_shell OR is_notice)
    WINDOW of_template AS (PARTITION BY template.url)
)
WHERE evidence IS NOT NULL;

INSERT INTO findings
SELECT url, if(is_shell, 'needs_script', 'soft_404'), evidence, if(is_shell, 4, 5), false
FROM like_templates
WHERE NOT is_sent_away
UNION ALL
SELECT url, 'soft_404', 'is sent where a made-up URL is', 6, true
FROM jumps
SEMI JOIN (SELECT url AS end_url FROM like_templates WHERE is_sent_away AND NOT is_shell)
    USING (end_url)
WHERE departure IS NOT NULL AND stem_of(end_key) = stem_of(made_up_end_key);
