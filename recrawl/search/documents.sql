-- The views page_documents and media_documents. Needs the view `scores`, of `id` and `pagerank`.
-- Variables: audio and video, their files' extensions, and media_hint, which matches any of those.
--
-- Texts are by far the largest part, so they pass through one join and are never sorted or grouped.

CREATE TEMP TABLE copies AS
SELECT
    md5_number(url) AS hash,
    host,
    id,
    pagerank,
    first(id) OVER (
        PARTITION BY coalesce(fingerprint, url) ORDER BY pagerank DESC, strlen(url), url
    ) AS node
FROM (SELECT url, fingerprint FROM stored.settled WHERE content.text IS NOT NULL)
JOIN nodes USING (url)
JOIN scores USING (id);

-- A link to a copy, or to a redirect, speaks of the page that stands for it.
CREATE TEMP TABLE names AS
SELECT hash, node FROM copies
UNION ALL
SELECT md5_number(url), node
FROM redirects
JOIN copies ON hash = md5_number(final_url)
WHERE kind = 'http';

CREATE TEMP TABLE anchor_texts AS
SELECT node, text
FROM (
    SELECT node, text, count(*) AS links
    FROM anchors
    JOIN names ON hash = md5_number(target_url)
    WHERE source_url <> target_url
    GROUP BY ALL
)
QUALIFY row_number() OVER (PARTITION BY node ORDER BY links DESC, text) <= 20;

CREATE TEMP TABLE pages_shown AS
SELECT node, hash, pagerank, copies, hosts, anchor
FROM (
    SELECT
        node,
        any_value(hash) FILTER (id = node) AS hash,
        max(pagerank) AS pagerank,
        count(*) AS copies
    FROM copies
    GROUP BY node
)
LEFT JOIN (
    SELECT node, string_agg(DISTINCT host, ' ') AS hosts FROM copies WHERE id <> node GROUP BY node
) USING (node)
LEFT JOIN (SELECT node, string_agg(text, ' | ') AS anchor FROM anchor_texts GROUP BY node)
    USING (node);

DROP TABLE anchor_texts;
DROP TABLE names;

CREATE TEMP VIEW page_documents AS
SELECT
    'page' AS type,
    url,
    node,
    pagerank,
    copies,
    concat_ws(' ', host, hosts) AS hosts,
    coalesce(title, '') AS title,
    content.text AS text,
    coalesce(anchor, '') AS anchor,
    epoch(http_date(last_modified))::BIGINT AS modified,
    []::VARCHAR[] AS pages
FROM stored.settled
JOIN pages_shown ON hash = md5_number(url);

CREATE TEMP MACRO extension(url) AS lower(regexp_extract(url, '//[^/]+/[^?]*\.(\w{3,4})(\?|$)', 1));

-- The hint is quicker, and rules out nearly all.
CREATE TEMP MACRO kind_by_name(url) AS
CASE
    WHEN NOT regexp_matches(url, getvariable('media_hint')) THEN NULL
    WHEN extension(url) IN getvariable('audio') THEN 'audio'
    WHEN extension(url) IN getvariable('video') THEN 'video'
END;

-- What the server says of a URL beats its name.
CREATE TEMP TABLE served AS
SELECT
    url,
    nullif(regexp_extract(content_type, '^(audio|video)/', 1), '') AS kind,
    outcome = 'gone' OR noindex OR (outcome = 'ok' AND detail <> 'not_html') AS is_out,
    last_modified
FROM stored.settled
WHERE (outcome = 'ok' AND kind IS NOT NULL)
    OR kind_by_name(url) IS NOT NULL
    OR url IN (SELECT url FROM media);

CREATE TEMP TABLE mentions AS
FROM (
    SELECT source_url, url, kind, label FROM media
    UNION ALL
    SELECT source_url, link, coalesce(served.kind, kind_by_name(link)), label
    FROM (
        SELECT url AS source_url, unnest(links) AS link, unnest(content.anchors) AS label
        FROM stored.settled
        WHERE content.text IS NOT NULL
    )
    LEFT JOIN served ON served.url = link
    WHERE served.kind IS NOT NULL OR kind_by_name(link) IS NOT NULL
    UNION ALL
    SELECT NULL, url, kind, '' FROM served WHERE kind IS NOT NULL
)
ANTI JOIN (FROM served WHERE is_out) USING (url);

CREATE TEMP MACRO joined(text) AS
coalesce(list(DISTINCT nullif(text, '')).list_sort()[:100].array_to_string(' | '), '');

CREATE TEMP VIEW media_documents AS
SELECT
    coalesce(any_value(served.kind), max(mentions.kind)) AS type,
    mentions.url,
    arg_max(copies.node, (pagerank, copies.node)) AS node,
    coalesce(max(pagerank), 0) AS pagerank,
    1 AS copies,
    concat_ws(
        ' ', regexp_extract(mentions.url, '//(\[.*?\]|[^/:]+)', 1), string_agg(DISTINCT host, ' ')
    ) AS hosts,
    '' AS title,
    joined(title) AS text,
    joined(label) AS anchor,
    epoch(http_date(any_value(served.last_modified)))::BIGINT AS modified,
    list(source_url).list_distinct().list_sort() AS pages
FROM mentions
LEFT JOIN served USING (url)
LEFT JOIN copies ON copies.hash = md5_number(source_url)
LEFT JOIN (
    SELECT url AS source_url, title
    FROM stored.settled
    WHERE url IN (SELECT source_url FROM mentions)
) USING (source_url)
GROUP BY mentions.url;
