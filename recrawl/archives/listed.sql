-- With a list, the URLs are those on it and the targets of their redirects. Makes the table `wanted`.
-- reads: answers
-- makes: wanted, new_skipped

CREATE TEMP TABLE steps AS
SELECT
    url, redirect_url AS target, redirect_domain AS domain, 0 AS depth,
    url IN (SELECT url FROM stored.urls) AS is_start
FROM (FROM answers WHERE redirect_url IS NOT NULL) AS redirecting
ANTI JOIN stored.urls ON urls.url = redirecting.redirect_url;

CREATE TEMP TABLE targets AS
SELECT url, domain, hops FROM stored.targets('steps', getvariable('max_redirects'));

CREATE TEMP VIEW wanted AS
SELECT url, domain, 0 AS hops FROM stored.urls UNION ALL FROM targets;

CREATE TEMP VIEW new_skipped AS
SELECT url, web.host_of(url) AS host, domain, hops = 0 AS on_list, 0 AS depth, 'not_archived' AS detail
FROM wanted ANTI JOIN answers USING (url)
ORDER BY url;
