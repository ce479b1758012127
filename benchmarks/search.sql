-- Pages of random passages from the view `given`. Variables: pages, passages.

CREATE TABLE passages AS SELECT row_number() OVER () - 1 AS place, text FROM given;
SET VARIABLE choices = (SELECT count(*) FROM passages);

CREATE MACRO dice(a, b, sides) AS (hash(hash(a) // 64 + b) % sides::UBIGINT)::BIGINT;
CREATE MACRO url_of(n) AS concat('http://h', n % 1000, '.example/', n);

CREATE MACRO page_rows(first, last) AS TABLE
SELECT
    url_of(n) AS url,
    concat('h', n % 1000, '.example') AS host,
    host AS domain,
    true AS on_list,
    'ok' AS outcome,
    'html' AS detail,
    1.7e9 + n AS fetched_at,
    1 AS attempts,
    200 AS status,
    words[:6].array_to_string(' ') AS title,
    md5(url) AS fingerprint,
    -- With a bias to a few pages.
    list_distinct(
        [
            url_of(dice(n, i, 1000) * dice(n, i + 10, getvariable('pages')) // 1000)
            FOR i IN range(10)
        ]
    ) AS links,
    repeat('a', len(links)) AS link_marks,
    len(links) AS distinct_links,
    {
        text: concat_ws(' ', words.array_to_string(' '), md5(url)[:8], md5(url)[9:13]),
        anchors: [words[9 * i + 1:9 * i + 3].array_to_string(' ') FOR i IN range(len(links))],
        media: if(n % 100 = 0, [{url: url || '.mp4', kind: 'video', label: ''}], [])
    } AS content,
    0 AS hops,
    0 AS depth,
    0 AS bytes,
    false AS noindex,
    false AS nofollow
FROM (
    SELECT range AS n, string_agg(text, ' ' ORDER BY slot).string_split(' ') AS words
    FROM range(first, last)
    CROSS JOIN range(getvariable('passages')) AS slots (slot)
    JOIN passages ON place = dice(range, slot + 20, getvariable('choices'))
    GROUP BY n
);
