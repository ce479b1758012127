-- The views that users query. `stored.x` reads the Parquet files of table x in tables.py.
-- DuckDB 1.1 must be able to run them.

-- A number that orders rows as they were written, even if the clock was set back in between.
CREATE MACRO stored.moment(round_number, seconds) AS
round_number * 1e18::HUGEINT + (seconds * 1e6)::BIGINT;

CREATE VIEW stored.current AS FROM stored.pages ANTI JOIN stored.reopened USING (url, fetched_at);

CREATE VIEW stored.checks AS FROM stored.current WHERE check_kind IS NOT NULL;

CREATE MACRO stored.seeks_page(check_kind) AS check_kind IN ('https_twin', 'script_target', 'unpunctuated');

-- The row of a check counts only if the check looked for a page, and was answered.
CREATE MACRO stored.is_page(check_kind, outcome, reused) AS check_kind IS NULL OR (
    stored.seeks_page(check_kind)
    AND (outcome IN ('ok', 'redirect') OR reused IS NOT NULL)
);

-- The row of each URL.
CREATE VIEW stored.latest AS FROM stored.current WHERE stored.is_page(check_kind, outcome, reused);

CREATE VIEW stored.fetched AS
SELECT
    *,
    true AS is_complete,
    outcome AS latest_outcome,
    detail AS latest_detail,
    status AS latest_status
FROM stored.latest
WHERE reused IS NULL;

-- What each URL says. For a row that reuses the previous crawl's, `outcome`, `detail` and `status`
-- are from then, and the `latest_` ones from now.
CREATE VIEW stored.settled AS
FROM stored.fetched
UNION ALL
SELECT
    previous.* REPLACE (
        latest.on_list AS on_list, latest.hops AS hops, latest.depth AS depth,
        latest.fetched_at AS fetched_at, latest.attempts AS attempts, latest.bytes AS bytes,
        latest.seconds AS seconds, latest.address AS address, latest.reused AS reused,
        latest.check_kind AS check_kind, latest.warc_file AS warc_file,
        latest.warc_offset AS warc_offset, latest.warc_length AS warc_length
    ),
    latest.outcome,
    latest.detail,
    latest.status
FROM stored.previous
JOIN stored.latest ON latest.url = previous.url AND latest.reused IS NOT NULL;

-- Whether a browser would try https after this failure.
CREATE MACRO stored.has_twin(url, status, detail) AS
status IS NULL AND detail <> 'dns_error' AND regexp_matches(url, '^http://[^/:]+/');

-- Without the marks of the sentence that it was copied from. A bracket that it has opened stays.
CREATE MACRO stored.unpunctuated(url) AS
regexp_replace(url, '(\([^()]*\))?([\]).,;:!?'']|%22|%3E|%E2%80%9[9D]|%E3%80%82)*$', '\1');

-- Adds to each row `how` its URL sends visitors on to a `target` and is no page itself, if it does.
-- An http URL that got no answer counts too, since a browser would try its https twin, and so
-- does one that is not found and ends in punctuation.
CREATE MACRO stored.moves(answers) AS TABLE
SELECT
    *,
    CASE
        WHEN how = 'https_twin' THEN 'https' || url[5:]
        WHEN how = 'unpunctuated' THEN stored.unpunctuated(url)
        WHEN how = 'script' THEN excerpt.script_target
        WHEN how IS NOT NULL THEN redirect_url
    END AS target
FROM (
    SELECT
        *,
        CASE
            WHEN outcome = 'redirect' THEN 'redirect'
            WHEN outcome = 'unreachable' OR detail = 'bad_response'
                THEN if(stored.has_twin(url, status, detail), 'https_twin', NULL)
            WHEN detail = 'not_found' AND check_kind IS NULL AND stored.unpunctuated(url) <> url THEN 'unpunctuated'
            WHEN outcome <> 'ok' OR distinct_links > 1 THEN NULL
            -- For a row of version 1, which has no excerpt, a tiny body must do.
            WHEN NOT coalesce(excerpt.length <= 200, size IS NULL AND bytes < 1000) THEN NULL
            WHEN redirect_delay <= 5 THEN 'refresh'
            WHEN excerpt.script_target <> url THEN 'script'
        END AS how
    FROM query_table(answers)
);

CREATE VIEW stored.reached AS
FROM stored.reach WHERE is_change
UNION ALL
FROM (FROM stored.reach WHERE NOT is_change)
ANTI JOIN (FROM stored.reach WHERE is_change) USING (url);

CREATE VIEW stored.latest_sitemaps AS
FROM stored.sitemaps ANTI JOIN stored.reopened USING (url, fetched_at);

-- For both of these, what the previous crawl read stands in until there is an answer.
CREATE VIEW stored.sitemap_names AS
SELECT origin, arg_max(sitemaps, stored.moment(round_number, fetched_at)) AS sitemaps
FROM (
    SELECT origin, regexp_extract_all(sitemaps, '\S+') AS sitemaps, round_number, fetched_at
    FROM stored.robots
    WHERE failure IS NULL
    UNION ALL
    SELECT origin, sitemaps, 0, 0 FROM stored.previous_sitemap_names
)
GROUP BY origin;

CREATE VIEW stored.known_sitemaps AS
FROM stored.latest_sitemaps WHERE outcome <> 'unreachable'
UNION ALL
FROM stored.previous_sitemaps
SEMI JOIN (FROM stored.latest_sitemaps WHERE outcome = 'unreachable') USING (url);

-- The three date formats of RFC 9110, 5.6.7.
CREATE MACRO http_date(text) AS try_strptime(
    text, ['%a, %d %b %Y %H:%M:%S GMT', '%A, %d-%b-%y %H:%M:%S GMT', '%a %b %d %H:%M:%S %Y']
);

CREATE VIEW urls AS SELECT url, host, domain FROM stored.urls;

CREATE VIEW rejected AS SELECT line, text, reason FROM stored.rejected;

CREATE VIEW listed AS
SELECT * REPLACE (coalesce(entry, url) AS entry, coalesce(final_url, url) AS final_url) FROM stored.listed;

CREATE VIEW pages AS
SELECT
    url,
    web.origin_of(url) AS origin,
    outcome,
    status,
    content_type,
    title,
    http_date(last_modified) AS last_modified,
    make_timestamp((fetched_at * 1e6)::BIGINT) AS fetched_at,
    detail,
    host,
    domain,
    on_list,
    attempts,
    bytes,
    seconds,
    address,
    coalesce(depths.depth, results.depth) AS depth,
    coalesce(reused = 'stale', false) AS stale,
    fingerprint,
    noindex,
    nofollow,
    score,
    canonical_url,
    warc_file,
    warc_offset,
    warc_length,
    nullif(extra, 'null')::JSON AS extra,
    extra_error
FROM (
    SELECT * REPLACE (latest_outcome AS outcome, latest_detail AS detail, latest_status AS status)
    FROM stored.settled
    UNION ALL BY NAME
    SELECT *, 'blocked' AS outcome, 0 AS attempts FROM stored.skipped
) AS results
LEFT JOIN stored.depths USING (url);

CREATE VIEW stored.templates AS
SELECT host, list({folder: folder, url: url}) AS templates FROM stored.template_links GROUP BY host;

-- A page's links in its main content, given the `templates` of its host, if there are any.
CREATE MACRO stored.in_content(page, found, templates) AS CASE
    WHEN templates IS NULL THEN found
    ELSE [
        link FOR link IN found
        IF len([1 FOR it IN templates IF it.url = link AND starts_with(web.segments_of(page), it.folder)]) = 0
    ]
END;

CREATE VIEW links AS
SELECT
    source_url,
    target_url,
    ['a', 'area', 'frame', 'iframe', 'redirect', 'refresh'][strpos('amfirt', lower(mark))] AS kind,
    mark <> lower(mark) AS nofollow,
    CASE
        WHEN list_contains(in_content, target_url) THEN 'content'
        WHEN in_content IS NULL OR lower(mark) IN ('r', 't') THEN NULL
        WHEN lower(mark) IN ('f', 'i') THEN 'embed'
        ELSE 'navigation'
    END AS position
FROM (
    SELECT url AS source_url, unnest(links) AS target_url, unnest(split(link_marks, '')) AS mark, in_content
    FROM (
        SELECT url, links, link_marks, stored.in_content(url, content_links, templates) AS in_content
        FROM stored.settled
        LEFT JOIN stored.templates USING (host)
        WHERE distinct_links > 0
    )
);

-- Chains are walked backwards from their ends, which visits each redirect once, and never
-- enters a loop. After its first step, a chain follows HTTP redirects only.
CREATE VIEW redirects AS
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT
            url,
            CASE outcome WHEN 'redirect' THEN 'http' ELSE 'refresh' END AS kind,
            redirect_delay AS delay,
            redirect_url AS target_url
        FROM stored.settled
        WHERE redirect_url IS NOT NULL
    ),
    chains (url, kind, last_url) AS (
        SELECT url, kind, target_url
        FROM steps
        ANTI JOIN (SELECT url AS target_url FROM steps WHERE kind = 'http') USING (target_url)
        UNION ALL
        SELECT steps.url, steps.kind, chains.last_url
        FROM steps
        JOIN chains ON steps.target_url = chains.url
        WHERE chains.kind = 'http'
    )
SELECT
    steps.*,
    final_page.url AS final_url,
    CASE
        WHEN chains.url IS NULL THEN 'loop'
        ELSE coalesce(final_page.outcome, 'not_fetched')
    END AS ending
FROM steps
LEFT JOIN chains ON chains.url = steps.url
LEFT JOIN (
    SELECT url, outcome FROM stored.settled UNION ALL SELECT url, 'blocked' FROM stored.skipped
) AS final_page ON final_page.url = chains.last_url;

-- A robots.txt ban or one of our own limits breaks no link, and neither does a page not fetched.
CREATE VIEW stored.broken_ends AS
SELECT url AS target_url, url AS final_url, outcome, detail, status
FROM main.pages
WHERE outcome IN ('gone', 'failed', 'unreachable')
UNION ALL
SELECT
    redirects.url,
    final_url,
    coalesce(pages.outcome, 'failed'),
    coalesce(pages.detail, 'redirect_loop'),
    pages.status
FROM main.redirects
LEFT JOIN main.pages ON pages.url = final_url
WHERE kind = 'http' AND ending IN ('gone', 'failed', 'unreachable', 'loop');

CREATE VIEW broken_links AS
SELECT source_url, target_url, final_url, outcome, detail, status
FROM links
JOIN stored.broken_ends USING (target_url)
WHERE kind <> 'redirect';

CREATE VIEW sitemaps AS
SELECT url, outcome, detail, len(pages) + len(sitemaps) AS urls, flaws, refusal
FROM stored.latest_sitemaps;

CREATE VIEW archives AS SELECT path, bytes, records, damaged_places, damage FROM stored.archives;

CREATE VIEW captures AS
SELECT
    url,
    make_timestamp((fetched_at * 1e6)::BIGINT) AS fetched_at,
    status,
    content_type,
    is_revisit AS revisit,
    fate,
    warc_file,
    warc_offset
FROM stored.captures;

CREATE VIEW checks AS
SELECT url, check_kind AS kind, outcome, detail, status, redirect_url AS target_url FROM stored.checks;

CREATE VIEW aliases AS SELECT url, page_url, evidence FROM stored.aliases WHERE page_url IS NOT NULL;

CREATE VIEW link_aliases AS SELECT url, page_url, evidence FROM stored.link_aliases;

CREATE VIEW stored.all_aliases AS FROM main.aliases UNION ALL FROM main.link_aliases;

CREATE VIEW suspects AS SELECT url, kind, evidence, is_dropped AS dropped FROM stored.suspects;

CREATE VIEW duplicates AS
SELECT
    fingerprint,
    url,
    count(*) OVER (PARTITION BY fingerprint) AS copies,
    first(url) OVER (PARTITION BY fingerprint ORDER BY strlen(url), url) AS first_url
FROM stored.settled
SEMI JOIN (SELECT fingerprint FROM stored.settled GROUP BY fingerprint HAVING count(*) > 1)
    USING (fingerprint);

CREATE VIEW texts AS SELECT url, content.text AS text FROM stored.settled WHERE content IS NOT NULL;

CREATE VIEW anchors AS
FROM (
    SELECT url AS source_url, unnest(links) AS target_url, unnest(content.anchors) AS text
    FROM stored.settled
    WHERE content IS NOT NULL
)
WHERE text <> '';

CREATE VIEW media AS
SELECT url AS source_url, unnest(content.media, recursive := true) FROM stored.settled;

-- A hash of the URL under which the page was first seen, so that no rebuild changes it.
CREATE MACRO stored.stable_id(given, url) AS coalesce(given, ('0x' || left(md5(url), 15))::BIGINT);

CREATE VIEW nodes AS
SELECT id, url, host, domain, on_list, coalesce(stored.stable_id(stable_id, url), id) AS stable_id FROM stored.nodes;

CREATE VIEW edges AS SELECT source, target FROM stored.edges;

CREATE VIEW weights AS SELECT source, target, weight FROM stored.weights;

CREATE VIEW node_columns AS FROM stored.node_columns;

CREATE VIEW sites AS SELECT * EXCLUDE (id), pages > 0 AS fetched FROM stored.sites;

CREATE VIEW site_links AS
SELECT a.site AS source, b.site AS target, links::BIGINT AS links, pair.pages
FROM stored.site_links AS pair
JOIN stored.sites AS a ON a.id = pair.source
JOIN stored.sites AS b ON b.id = pair.target;

CREATE VIEW page_changes AS SELECT url, change, previous_url, similarity FROM stored.page_changes;

CREATE VIEW edge_changes AS
WITH ends AS (
    SELECT true AS is_new, id, url FROM stored.nodes
    UNION ALL
    SELECT false, id, url FROM stored.previous_nodes
)
SELECT a.url AS source_url, b.url AS target_url, edge.change
FROM stored.edge_changes AS edge
JOIN ends AS a ON a.id = edge.source AND a.is_new = (change = 'added')
JOIN ends AS b ON b.id = edge.target AND b.is_new = (change = 'added');

CREATE VIEW ranks AS
SELECT id, url, in_degree, out_degree, pagerank, hub, authority, bowtie, core_number, community, clicks
FROM stored.ranks
JOIN nodes USING (id);

CREATE VIEW components AS SELECT id, url, strong, weak FROM stored.ranks JOIN nodes USING (id);

CREATE VIEW dense_groups AS SELECT number, id, url FROM stored.dense_groups JOIN nodes USING (id);

CREATE VIEW bipartite_cores AS
SELECT number, role, id, url FROM stored.bipartite_cores JOIN nodes USING (id);

CREATE VIEW communities AS SELECT site, community, name, pages, pagerank FROM stored.communities;

-- The counts of the list and of the graph are stored. Those of the crawl grow while it runs.
CREATE VIEW funnel AS
SELECT stage, unit, reason, count
FROM (
    SELECT stage, unit, reason, count FROM stored.funnel
    UNION ALL
    SELECT 'crawl', 'url', outcome, count(*)
    FROM stored.settled
    WHERE outcome NOT IN ('ok', 'redirect')
    GROUP BY outcome
    UNION ALL
    SELECT 'crawl', 'url', detail, count(*) FROM stored.skipped GROUP BY detail
    UNION ALL
    SELECT
        'crawl',
        'link',
        unnest(['repeat', 'invalid_url', 'not_http', 'over_limit']),
        unnest([
            sum(repeated_links), sum(invalid_links), sum(non_http_links), sum(excess_links)
        ])::BIGINT
    FROM stored.settled
)
WHERE count > 0
ORDER BY
    list_position(['line', 'record', 'url', 'link'], unit),
    list_position(['list', 'archives', 'crawl', 'graph'], stage),
    reason IN ('kept', 'node', 'edge'),
    reason;
