-- What a site is to discovery under `crawl.scope = site`. A listed URL that has moved to a new path
-- elsewhere, such as onto a platform, brings only that path into scope.
-- reads: key_of_prefix, prefix_in, site_of_url
-- makes: site

CREATE OR REPLACE TEMP TABLE scope_prefixes AS
SELECT prefix, site FROM stored.prefixes
UNION
SELECT key_of_prefix(url), key_of_prefix(url)
FROM (SELECT url, domain FROM stored.latest WHERE depth = 0 AND hops > 0)
ANTI JOIN stored.urls USING (domain)
WHERE web.path_of(url) NOT IN (SELECT web.path_of(url) FROM stored.urls)
    AND prefix_in('stored.prefixes', url) IS NULL;

CREATE OR REPLACE TEMP MACRO site(address, host, otherwise) AS
site_of_url(address, otherwise, known := 'scope_prefixes');
