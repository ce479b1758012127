-- What the index gets, given the `id` and `pagerank` of each node in `scores`.
-- Variables: audio and video, their files' extensions, and media_hint, which matches any of those.
--
-- Texts are by far the largest part, so they pass through one join and are never sorted or grouped.
-- reads: scores
-- makes: counts, pages_shown, media_documents, shard

-- Media go with their best page, whose language is known by then.
CREATE TEMP MACRO shard(node, url, shards) AS web.rough_hash(coalesce(node::VARCHAR, url)) % shards;

CREATE TEMP TABLE copies AS
SELECT
    web.long_hash(url) AS hash,
    host,
    id,
    pagerank,
    first(id) OVER (
        PARTITION BY coalesce(fingerprint, url) ORDER BY pagerank DESC, strlen(url), url
    ) AS node
FROM (SELECT url, fingerprint FROM stored.settled WHERE content.text IS NOT NULL)
JOIN nodes USING (url)
JOIN scores USING (id);

CREATE TEMP VIEW counts AS
SELECT
    (SELECT count(*) FROM copies WHERE id = node) AS candidates,
    count(*) FILTER (noindex) AS noindex,
    count(content.text) - (SELECT count(*) FROM copies) AS no_nodes
FROM stored.settled;

CREATE TEMP TABLE moves AS
SELECT url, final_url
FROM redirects
ANTI JOIN (SELECT url FROM suspects WHERE dropped) USING (url)
WHERE kind = 'http' AND final_url IS NOT NULL;

-- A link to a copy, a redirect or an alias speaks of the page that stands for it.
CREATE TEMP TABLE names AS
SELECT hash, node FROM copies
UNION ALL
SELECT web.long_hash(url), node
FROM (FROM moves UNION SELECT url, page_url FROM stored.all_aliases)
JOIN copies ON hash = web.long_hash(final_url);

CREATE TEMP TABLE anchor_texts AS
SELECT node, text
FROM (
    SELECT node, text, count(*) AS links
    FROM anchors
    JOIN names ON hash = web.long_hash(target_url)
    ANTI JOIN (SELECT url FROM aliases UNION ALL SELECT url FROM suspects WHERE dropped) AS no_page
        ON no_page.url = source_url
    WHERE source_url <> target_url
    GROUP BY ALL
)
QUALIFY row_number() OVER (PARTITION BY node ORDER BY links DESC, text) <= 20;

CREATE TEMP TABLE duplicate_urls AS
SELECT node, list(url ORDER BY strlen(url), url) AS duplicates
FROM (
    SELECT node, url
    FROM nodes
    JOIN (SELECT id, node FROM copies WHERE id <> node) USING (id)
    QUALIFY row_number() OVER (PARTITION BY node ORDER BY strlen(url), url) <= 100
)
GROUP BY node;

CREATE TEMP TABLE pages_shown AS
SELECT node, hash, pagerank, copies, duplicates, hosts, anchor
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
    USING (node)
LEFT JOIN duplicate_urls USING (node);

-- The hint is quicker, and rules out nearly all.
CREATE TEMP MACRO kind_by_name(url) AS
CASE
    WHEN NOT regexp_matches(url, getvariable('media_hint')) THEN NULL
    WHEN regexp_matches(url, '/wiki/[^/]+(:|%3A)') THEN NULL -- A wiki's page about a file.
    WHEN web.extension_of(url) IN getvariable('audio') THEN 'audio'
    WHEN web.extension_of(url) IN getvariable('video') THEN 'video'
END;

CREATE TEMP TABLE embedded AS SELECT DISTINCT url FROM media;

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
    OR url IN (FROM embedded)
    OR url IN (
        SELECT final_url FROM moves WHERE kind_by_name(url) IS NOT NULL OR url IN (FROM embedded)
    );

-- The URLs that lead to a file, at once or by redirects.
CREATE TEMP TABLE ways AS
SELECT way, url, coalesce(kind, kind_by_name(url), kind_by_name(way)) AS kind
FROM (
    SELECT url AS way, url FROM served ANTI JOIN moves USING (url)
    UNION ALL
    SELECT url, final_url FROM moves
)
LEFT JOIN served USING (url)
WHERE coalesce(served.kind, kind_by_name(url), kind_by_name(way)) IS NOT NULL
    OR way IN (FROM embedded);

CREATE TEMP TABLE mentions AS
FROM (
    SELECT source_url, coalesce(ways.url, media.url) AS url, media.kind, label
    FROM media
    LEFT JOIN ways ON way = media.url
    UNION ALL
    SELECT source_url, coalesce(url, link), coalesce(kind, kind_by_name(link)), label
    FROM (
        SELECT url AS source_url, unnest(links) AS link, unnest(content.anchors) AS label
        FROM stored.settled
        WHERE content.text IS NOT NULL
    )
    LEFT JOIN ways ON way = link
    WHERE kind IS NOT NULL OR kind_by_name(link) IS NOT NULL
    UNION ALL
    SELECT NULL, url, kind, '' FROM served ANTI JOIN moves USING (url) WHERE kind IS NOT NULL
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
    []::VARCHAR[] AS duplicates,
    concat_ws(
        ' ', web.host_of(mentions.url), string_agg(DISTINCT host, ' ')
    ) AS hosts,
    '' AS title,
    concat_ws(' | ', nullif(joined(label), ''), nullif(joined(title), '')) AS text,
    joined(label) AS anchor,
    epoch(http_date(any_value(served.last_modified)))::BIGINT AS modified,
    list(source_url).list_distinct().list_sort() AS referrers
FROM mentions
LEFT JOIN served USING (url)
LEFT JOIN copies ON copies.hash = web.long_hash(source_url)
LEFT JOIN (
    SELECT url AS source_url, title
    FROM stored.settled
    WHERE url IN (SELECT source_url FROM mentions)
) USING (source_url)
GROUP BY mentions.url;
