-- What the report shows beyond analysis.json. Variable: shown, the length of a list.
-- reads: earlier_ranks
-- makes: outcomes, crawl_span, throughput, top_pages, top_sites, group_examples, movers, broken_targets

CREATE TEMP VIEW outcomes AS
FROM (SELECT outcome, detail, count(*) AS urls FROM pages GROUP BY ALL)
ORDER BY sum(urls) OVER (PARTITION BY outcome) DESC, outcome, urls DESC, detail;

CREATE TEMP TABLE crawl_span AS
SELECT min(fetched_at) AS first, max(fetched_at) AS last, count(*) AS urls, sum(bytes) AS bytes
FROM stored.latest
WHERE reused IS DISTINCT FROM 'recent'
HAVING urls > 0;

-- The crawl's rate in steps of equal length, and in no more steps than a crawl of that size can fill.
CREATE TEMP VIEW throughput AS
WITH span AS (
    SELECT
        first,
        least(120, ceil(sqrt(urls))) AS steps,
        greatest(last - first, 0.01) / steps AS seconds
    FROM crawl_span
)
SELECT
    least(floor((fetched_at - first) / span.seconds), steps - 1)::BIGINT AS step,
    span.seconds,
    count(*) AS urls
FROM stored.latest, span
WHERE reused IS DISTINCT FROM 'recent'
GROUP BY ALL
ORDER BY step;

CREATE TEMP MACRO best(measure, score) AS TABLE
SELECT measure AS measure, id, score AS score, in_degree, out_degree
FROM stored.ranks
WHERE score > 1e-9  -- Less is what the iteration leaves of 0.
ORDER BY score DESC, id
LIMIT getvariable('shown');

CREATE TEMP VIEW top_pages AS
WITH top AS MATERIALIZED (
    FROM (
        FROM best('pagerank', pagerank)
        UNION ALL FROM best('authority', authority)
        UNION ALL FROM best('hub', hub)
    )
    JOIN nodes USING (id)
)
SELECT measure, id, score, in_degree, out_degree, title
FROM top
LEFT JOIN (SELECT url, title FROM stored.settled SEMI JOIN top USING (url)) USING (url)
ORDER BY measure, score DESC, id;

CREATE TEMP VIEW broken_targets AS
SELECT *, sum(sources) OVER () AS links, count(*) OVER () AS targets
FROM (SELECT target_url, status, detail, count(*) AS sources, min(source_url) AS example FROM broken_links GROUP BY ALL)
ORDER BY sources DESC, target_url
LIMIT getvariable('shown');

CREATE TEMP VIEW top_sites AS
SELECT pagerank, sites.* EXCLUDE (id)
FROM stored.site_ranks
JOIN stored.sites USING (site)
WHERE level = 'site' AND EXISTS (FROM stored.site_links)
ORDER BY round(pagerank, 12) DESC, cited_by DESC, site
LIMIT 2 * getvariable('shown');

CREATE TEMP VIEW group_examples AS
SELECT
    role,
    number,
    count(DISTINCT host) AS hosts,
    arg_min(id, (-pagerank, id), 3) AS examples
FROM (
    FROM stored.bipartite_cores
    UNION ALL BY NAME
    SELECT *, 'member' AS role FROM stored.dense_groups
)
JOIN nodes USING (id)
JOIN stored.ranks USING (id)
WHERE number <= getvariable('shown')
GROUP BY ALL;

CREATE TEMP TABLE shifts AS
SELECT id, earlier, pagerank * (SELECT count(*) FROM nodes) AS later
FROM earlier_ranks JOIN nodes USING (stable_id) JOIN stored.ranks USING (id)
WHERE abs(later - earlier) > 0.01;

CREATE TEMP VIEW movers AS
SELECT *, later > earlier AS is_gain
FROM (
    (FROM shifts WHERE later > earlier ORDER BY earlier - later, id LIMIT getvariable('shown'))
    UNION ALL
    (FROM shifts WHERE later < earlier ORDER BY later - earlier, id LIMIT getvariable('shown'))
)
ORDER BY abs(later - earlier) DESC, id;
