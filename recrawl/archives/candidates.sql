-- Picks the one capture of each URL that counts, into the table `best`.
-- reads: found, is_passing_failure, sources, readings, rereadings
-- makes: screened, best, answers

CREATE TEMP TABLE candidates AS
SELECT *, place AS source FROM found ANTI JOIN sources USING (place)
UNION ALL BY NAME
SELECT
    found.* REPLACE (
        page.outcome AS outcome, page.detail AS detail, page.status AS status,
        page.content_type AS content_type, page.redirect_url AS redirect_url,
        page.redirect_domain AS redirect_domain, page.size IS NOT NULL AS was_parsed,
        false AS lacks_body
    ),
    source
FROM sources
JOIN found USING (place)
JOIN (FROM readings UNION ALL BY NAME FROM rereadings) AS page ON page.place = source;

DROP TABLE found;

CREATE TEMP VIEW screened AS
SELECT
    *,
    CASE
        WHEN answers_post THEN 'not_get'
        WHEN fetched_at < getvariable('since') OR fetched_at >= getvariable('until')
            THEN 'out_of_dates'
        WHEN lacks_body THEN 'no_original'
    END AS flaw,
    coalesce(check_kind IN ('made_up', 'short_link'), false) AS is_only_check
FROM candidates;

-- A script may ask its page's URL for data, and few archives mark that. Such an answer gives way to
-- a page of the same day. A URL that serves data for good has captures that are further from any page.
CREATE TEMP TABLE for_scripts AS
SELECT data.place
FROM (FROM screened WHERE flaw IS NULL AND detail = 'html' AND NOT is_part) AS page
JOIN (
    FROM screened
    WHERE is_unmarked AND if(
        detail = 'not_html',
        status = 204 OR regexp_matches(content_type, '^text/|json|xml|script'),
        outcome <> 'redirect' AND content_type LIKE '%json'
    )
) AS data ON data.url = page.url AND abs(data.fetched_at - page.fetched_at) < 86400
GROUP BY ALL;

-- A passing failure is the last resort. Within one second, the fuller answer counts.
-- Nothing here depends on the order of the files.
CREATE TEMP TABLE best AS
SELECT
    place, source, url, fetched_at, outcome, detail, content_type, redirect_url, redirect_domain,
    check_kind, is_only_check, was_parsed, is_part, etag, last_modified
FROM screened
ANTI JOIN for_scripts USING (place)
WHERE flaw IS NULL
QUALIFY row_number() OVER (
    PARTITION BY url, is_only_check
    ORDER BY
        is_passing_failure(url, outcome, detail, status, redirect_url),
        is_part,
        fetched_at * if(getvariable('capture') = 'latest', -1, 1),
        is_from_wat,
        detail = 'truncated',
        list_position(['ok', 'redirect'], outcome),
        number * if(getvariable('capture') = 'latest', -1, 1),
        tie_break,
        warc_file
) = 1;

CREATE TEMP VIEW answers AS FROM best WHERE NOT is_only_check;
