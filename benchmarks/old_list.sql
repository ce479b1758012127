-- The web of synthetic.sql, as an old list meets it, and with the answers to its checks.
-- Its network of pages is the one that the tidy web gives with its redirects merged.
--
-- Of twenty hosts, eight are listed with http and redirect to https, two serve each page under both,
-- and three answer a dead URL with 200. A third of the links have another spelling.

CREATE MACRO is_moved(home) AS dice(home, 40, 20) < 8;
CREATE MACRO is_doubled(home) AS dice(home, 40, 20) IN (8, 9);
CREATE MACRO is_soft(home) AS dice(home, 41, 20) < 3;
-- A dead home page that is like its host's made-up URL would be a site of one page.
CREATE MACRO hides_404(home, n, check_kind) AS is_soft(home) AND (n <> home OR check_kind IS NOT NULL);
CREATE MACRO insecure(url) AS 'http' || url[6:];

CREATE OR REPLACE MACRO listed_urls(first, last) AS TABLE
SELECT unnest(CASE
    WHEN is_moved(home) THEN [insecure(url_of(n))]
    WHEN is_doubled(home) THEN [insecure(url_of(n)), url_of(n)]
    ELSE [url_of(n)]
END)
FROM crawled(first, last);

CREATE MACRO respelled(link, n) AS CASE dice(n, strlen(link), 9)
    WHEN 0 THEN insecure(link)
    WHEN 1 THEN if(contains(link, '//www.'), replace(link, '//www.', '//'), insecure(link))
    WHEN 2 THEN link || if(contains(link, '?'), '&', '?') || 'utm_source=feed'
    ELSE link
END;

CREATE OR REPLACE MACRO page_rows(first, last) AS TABLE
WITH
    tidy AS MATERIALIZED (
        SELECT * REPLACE (
            NOT is_moved(home) AS on_list,
            is_moved(home)::INTEGER AS hops,
            if(status = 200, list_transform(links, lambda link: respelled(link, n)), links) AS links
        )
        FROM tidy_rows(first, last)
    ),
    asked AS (
        FROM tidy
        UNION ALL BY NAME
        SELECT * REPLACE (
            'https://' || host || '/recrawl-check-123456' AS url, false AS on_list, 1 AS hops,
            404 AS status, 'gone' AS outcome, 'not_found' AS detail, NULL AS redirect_url,
            []::VARCHAR[] AS links, '' AS link_marks, 0 AS distinct_links, NULL AS canonical_url
        ), 'made_up' AS check_kind
        FROM tidy
        WHERE n = home
    ),
    answered AS MATERIALIZED (
        FROM asked WHERE NOT (status = 404 AND hides_404(home, n, check_kind))
        UNION ALL BY NAME
        SELECT * REPLACE (
            200 AS status, 'ok' AS outcome, 'html' AS detail, 'Oops' AS title, md5(url) AS fingerprint,
            5000 + strlen(url) AS size, [hash(home, 3) >> 1, 0, (n % 4)::UBIGINT] AS sketch
        )
        FROM asked
        WHERE status = 404 AND hides_404(home, n, check_kind)
    )
FROM answered
UNION ALL BY NAME
SELECT * REPLACE (
    insecure(url) AS url, md5(insecure(url)) AS fingerprint,
    list_transform(sketch, lambda part, place: if(place = 3, part // 2 * 2, part)) AS sketch
)
FROM answered
WHERE is_doubled(home)
UNION ALL BY NAME
SELECT * REPLACE (
    insecure(url) AS url, true AS on_list, 0 AS hops, 301 AS status, 'redirect' AS outcome,
    'http_redirect' AS detail, url AS redirect_url, domain AS redirect_domain, [url] AS links,
    'r' AS link_marks, 1 AS distinct_links, NULL AS title, NULL AS fingerprint, NULL AS size,
    [] AS sketch, NULL AS canonical_url
)
FROM answered
WHERE is_moved(home) AND check_kind IS NULL;
