-- With a list, the URLs are those on it and the targets of their redirects. Makes the table `wanted`.
-- Variables: max_redirects, and presumes.
-- reads: answers
-- makes: wanted, new_skipped, presumed

-- A listed URL without a capture is taken to lead to that of its spelling with another scheme or `www.`,
-- since most sites have changed those over the years. If that capture has no answer, the URL has none either.
CREATE TEMP MACRO bare_url(url) AS regexp_replace(url, '^https?://(www\.)?', '');

CREATE TEMP TABLE presumed AS
SELECT
    listed.url, listed.host, listed.domain, true AS on_list, twin.fetched_at, 0 AS attempts,
    unnest(if(
        twin.detail = 'bad_response',
        {outcome: 'failed', detail: twin.detail, redirect_url: NULL, links: [], link_marks: ''},
        {outcome: 'redirect', detail: 'presumed_redirect', redirect_url: twin.url, links: [twin.url], link_marks: 'r'}
    )),
    if(twin.detail = 'bad_response', NULL, listed.domain) AS redirect_domain,
    (twin.detail <> 'bad_response')::INTEGER AS distinct_links
FROM (FROM stored.urls ANTI JOIN answers USING (url) WHERE getvariable('presumes')) AS listed
JOIN answers AS twin ON bare_url(twin.url) = bare_url(listed.url)
WHERE twin.outcome = 'ok' OR twin.detail = 'bad_response' OR bare_url(twin.redirect_url) <> bare_url(twin.url)
QUALIFY row_number() OVER (
    PARTITION BY listed.url
    ORDER BY twin.outcome = 'failed', twin.outcome, web.host_of(twin.url) <> listed.host, twin.url
) = 1;

CREATE TEMP TABLE steps AS
SELECT
    url, redirect_url AS target, redirect_domain AS domain, 0 AS depth,
    url IN (SELECT url FROM stored.urls) AS is_start
FROM (FROM (FROM answers UNION ALL BY NAME FROM presumed) WHERE redirect_url IS NOT NULL) AS redirecting
ANTI JOIN stored.urls ON urls.url = redirecting.redirect_url;

CREATE TEMP TABLE targets AS
SELECT url, domain, hops FROM stored.targets('steps', getvariable('max_redirects'));

CREATE TEMP VIEW wanted AS
SELECT url, domain, 0 AS hops FROM stored.urls UNION ALL FROM targets;

CREATE TEMP VIEW new_skipped AS
SELECT url, web.host_of(url) AS host, domain, hops = 0 AS on_list, 0 AS depth, 'not_archived' AS detail
FROM wanted ANTI JOIN answers USING (url) ANTI JOIN presumed USING (url)
ORDER BY url;
