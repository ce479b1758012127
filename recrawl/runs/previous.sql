-- What a refresh takes from the previous workdir's views.
-- makes: new_previous, new_previous_checks, new_previous_sitemap_names, new_previous_sitemaps, ranked

-- A page with neither a size nor a fingerprint comes from a WAT file, which has no bodies.
CREATE TEMP VIEW new_previous AS
SELECT * REPLACE (
    is_complete AND getvariable('is_enough') AND detail <> 'truncated'
        AND NOT (getvariable('has_same_extractor') AND extra_error IS NOT NULL)
        AND NOT (getvariable('needs_sketches') AND detail = 'html' AND size IS NULL)
        AND NOT (getvariable('needs_positions') AND detail = 'html' AND content_links IS NULL)
        AND NOT (detail = 'html' AND size IS NULL AND fingerprint IS NULL) AS is_complete,
    if(getvariable('keeps_text'), content, NULL) AS content,
    if(getvariable('is_scored'), score, NULL) AS score,
    if(getvariable('has_same_extractor'), extra, NULL) AS extra,
    if(getvariable('has_same_extractor'), extra_error, NULL) AS extra_error
)
FROM stored.settled
WHERE outcome <> 'unreachable';

-- A check that has found a page is among the pages.
CREATE TEMP VIEW new_previous_checks AS
FROM stored.known_checks WHERE check_kind IN ('made_up', 'short_link') AND outcome <> 'unreachable';

CREATE TEMP VIEW new_previous_sitemap_names AS FROM stored.sitemap_names;

CREATE TEMP VIEW new_previous_sitemaps AS FROM stored.known_sitemaps;

-- A redirect is as important as the page where it ends, and an alias as its page.
CREATE TEMP MACRO ranked(scores) AS TABLE
WITH own AS MATERIALIZED (SELECT nodes.url, pagerank FROM query_table(scores) JOIN nodes USING (id))
SELECT url, max(pagerank) AS priority, 'pagerank' AS source
FROM (
    FROM own
    UNION ALL
    SELECT redirects.url, pagerank FROM redirects JOIN own ON own.url = final_url
    UNION ALL
    SELECT aliases.url, pagerank FROM aliases JOIN own ON own.url = page_url
)
GROUP BY url;
