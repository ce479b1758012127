-- A web of any size, as macros of a page's number n. Variables: pages, words.
--
-- The pages fall into 18 tiers of equal size, and each tier's hosts are half as large as the one
-- before. That is Zipf's law. A host is known by the number of its first page.

CREATE MACRO per_tier() AS getvariable('pages') // 18 + 1;
CREATE MACRO tier_size(n) AS 1::BIGINT << (17 - n // per_tier());
CREATE MACRO home_of(n) AS n - n % per_tier() % tier_size(n);
CREATE MACRO size_of(home) AS
    least(tier_size(home), per_tier() - home % per_tier(), getvariable('pages') - home);

CREATE MACRO dice(a, b, sides) AS (hash(hash(a) // 64 + b) % sides::UBIGINT)::BIGINT;
CREATE MACRO word(a, b) AS getvariable('words')[1 + dice(a, b, 4096)];
CREATE MACRO domain_at(home) AS concat(word(home, 0), '-', home, '.example');
CREATE MACRO host_at(home) AS concat(if(home % 3 = 0, '', 'www.'), domain_at(home));
CREATE MACRO path_at(home, n) AS
    if(n = home, '', concat(word(n // 64, 1), '/', word(n, 2), '-', word(n, 3), '-', n - home));
CREATE MACRO url_at(home, n) AS concat('https://', host_at(home), '/', path_at(home, n));
CREATE MACRO url_of(n) AS url_at(home_of(n), n);

CREATE MACRO status_of(n) AS
    CASE WHEN dice(n, 4, 100) < 12 THEN 404 WHEN dice(n, 4, 100) < 15 THEN 301 ELSE 200 END;

-- A menu, the neighbours, any page of the host, and a page anywhere with a bias to a few.
CREATE MACRO listed_targets(n, home, size) AS list_distinct(
    list_transform(
        [0, 1, 2, 3, 4, n - home + 1, n - home + dice(n, 5, 64), dice(n, 6, size)],
        lambda place: home + place % size
    ) || [(dice(n, 7, 10000) * dice(n, 8, 10000) * 7919) % getvariable('pages')]
);

CREATE MACRO unlisted_links() AS 10;

-- Pages in the order of a crawl, which takes the hosts in turns.
CREATE MACRO crawled(first, last) AS TABLE
SELECT
    n,
    home_of(n) AS home,
    status_of(n) AS status,
    CASE status
        WHEN 200 THEN listed_targets(n, home, size_of(home))
        WHEN 301 THEN [home + dice(n, 6, size_of(home))]
        ELSE []
    END AS targets
FROM (SELECT range * 1000003 % getvariable('pages') AS n FROM range(first, last));

CREATE MACRO listed_urls(first, last) AS TABLE SELECT url_of(n) FROM crawled(first, last);

CREATE MACRO tidy_rows(first, last) AS TABLE
SELECT
    n,
    home,
    url_at(home, n) AS url,
    host_at(home) AS host,
    domain_at(home) AS domain,
    true AS on_list,
    CASE status WHEN 200 THEN 'ok' WHEN 301 THEN 'redirect' ELSE 'gone' END AS outcome,
    CASE status WHEN 200 THEN 'html' WHEN 301 THEN 'http_redirect' ELSE 'not_found' END AS detail,
    1.7e9 + first / 8 + dice(n, 9, 1000000) / 1000 AS fetched_at,
    1 AS attempts,
    status,
    'text/html' AS content_type,
    concat_ws(' ', word(n, 2), word(n, 3), word(n, 10), '|', word(home, 0)) AS title,
    dice(n, 11, 100000) AS bytes,
    dice(n, 12, 1000000) / 1e6 AS seconds,
    false AS sets_cookie,
    -- Then what is off the list. Of every ten, eight are on its own host, and four in its menu.
    list_transform(targets, lambda target: url_of(target)) || list_transform(
        range(if(status = 200, unlisted_links(), 0)),
        lambda i: concat(
            'https://', if(i % 10 < 8, host, host_at(dice(n, i, 100000))), '/',
            word(n // 64, 1), '/', word(if(i % 10 < 4, home, n), 20 + i), '.html?id=', i
        )
    ) AS links,
    repeat(if(status = 301, 'r', 'a'), len(links)) AS link_marks,
    len(links) AS distinct_links,
    if(status = 200, links[2:-1:10], NULL) AS content_links,
    if(status = 301, links[1], NULL) AS redirect_url,
    if(status = 301, domain, NULL) AS redirect_domain,
    0 AS repeated_links,
    0 AS invalid_links,
    0 AS non_http_links,
    0 AS excess_links,
    0 AS hops,
    0 AS depth,
    if(status = 200, md5(url), NULL) AS fingerprint,
    false AS noindex,
    false AS nofollow,
    if(status = 200, bytes * 4, NULL) AS size,
    if(status = 200, dice(n, 13, 10000), NULL) AS spaces,
    if(status = 200, dice(n, 14, 256), NULL) AS word_sum,
    if(status = 200, [hash(n, 1) >> 1, hash(n, 2) >> 1, hash(n, 3) >> 1], []) AS sketch,
    if(status = 200, [hash(n, i) >> 1 FOR i IN range(4, 11)], NULL) AS text_sketch,
    if(status = 200 AND n % 3 > 0, url, NULL) AS canonical_url,
    0 AS password_fields
FROM crawled(first, last);

CREATE MACRO page_rows(first, last) AS TABLE FROM tidy_rows(first, last);

CREATE MACRO robots_rows(first, last) AS TABLE
SELECT
    'https://' || host_at(n) AS origin,
    host_at(n) AS host,
    domain_at(n) AS domain,
    epoch(now()) - (getvariable('pages') - first) / 8 AS fetched_at,
    200 AS status,
    '' AS allow,
    concat('/', word(n, 30), '/private/ /wp-admin/ /*?session=') AS disallow,
    true AS is_whole,
    0 AS crawl_delay,
    '' AS sitemaps
FROM crawled(first, last)
WHERE n = home;

-- The true network's size, from the numbers alone.
CREATE VIEW truth AS
SELECT
    count_if(status <> 404) AS nodes,
    sum(len(list_filter(targets, lambda target: target <> n AND status_of(target) <> 404))) AS edges
FROM crawled(0, getvariable('pages'));

-- Where a URL's redirects lead. A chain that is longer than this is a loop.
CREATE MACRO end_of(n) AS if(status_of(n) <> 301, n, list_reduce(
    range(8), lambda step, _: if(status_of(step) = 301, home_of(step) + dice(step, 6, size_of(home_of(step))), step), n
));

CREATE VIEW page_truth AS
SELECT
    count(*) AS nodes,
    sum(len(list_distinct([page FOR page IN [end_of(it) FOR it IN targets] IF page <> n AND status_of(page) = 200]))) AS edges
FROM crawled(0, getvariable('pages'))
WHERE status = 200;
