-- Without a list, the URLs are the pages and redirects, which are `own`, and those of the `others` that
-- they link to.
-- reads: answers
-- makes: own, others, linking, linked

CREATE TEMP MACRO is_part_of_page(url) AS
web.path_of(url) = '/robots.txt' OR regexp_matches(
    url, '(?i)//[^/]+/[^?]*\.(css|m?js|png|jpe?g|gif|webp|avif|svg|ico|woff2?|[ot]tf|eot)(\?|$)'
);

-- What a browser loads for a page, and the redirects that lead to it. Where there is no such file to
-- look at, and the archive has no mark, its name must tell.
CREATE TEMP TABLE embedded AS
WITH
    back AS MATERIALIZED (SELECT redirect_url AS url, url AS target FROM answers WHERE outcome = 'redirect'),
    ends AS (
        SELECT url FROM answers
        WHERE is_part OR if(
            outcome = 'ok' AND web.path_of(url) <> '/robots.txt',
            regexp_matches(content_type, '^(image|font|audio|video)/|css|(java|ecma|j)script|font'),
            is_part_of_page(url)
        )
        UNION ALL
        SELECT url FROM (FROM back WHERE is_part_of_page(url)) ANTI JOIN answers USING (url)
    )
FROM stored.reachable('ends', 'back');

CREATE TEMP TABLE own AS
SELECT url, source
FROM answers ANTI JOIN embedded USING (url)
WHERE outcome = 'redirect' OR was_parsed OR content_type IN ('text/html', 'application/xhtml+xml')
    OR detail = 'html';

CREATE TEMP TABLE others AS
SELECT url, redirect_url, source, is_part AND detail = 'html' AS may_be_page
FROM answers ANTI JOIN own USING (url);

-- Some sites load each next page by a script. The links of such a page count `via` its own URL.
CREATE TEMP TABLE linking AS
SELECT source, NULL::VARCHAR AS via FROM own UNION ALL SELECT source, url FROM others WHERE may_be_page
ORDER BY source;

CREATE TEMP TABLE linked (url VARCHAR, via VARCHAR);
