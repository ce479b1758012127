-- Finds the page that each requested URL stands for. Variable: identity.

-- Each real page's URLs, its own among them.
CREATE TEMP TABLE names AS
WITH RECURSIVE
    folded (url, page_url, evidence) AS (
        FROM copies ANTI JOIN (SELECT url AS leader_url FROM copies) USING (leader_url)
        UNION ALL
        SELECT copies.url, page_url, copies.evidence FROM copies JOIN folded ON leader_url = folded.url
    ),
    answering AS NOT MATERIALIZED (
        SELECT url, coalesce(page_url, url) AS page_url, evidence
        FROM real_pages
        LEFT JOIN folded USING (url)
    )
FROM answering
UNION ALL
SELECT
    moves.url,
    page_url,
    CASE how
        WHEN 'redirect' THEN 'HTTP redirect'
        WHEN 'refresh' THEN 'timed refresh'
        WHEN 'script' THEN 'script'
        WHEN 'https_twin' THEN 'https twin'
    END
FROM (FROM moves WHERE is_own) AS moves
ANTI JOIN false_urls USING (url)
JOIN chains USING (url)
JOIN answering ON answering.url = end_url;

CREATE TEMP VIEW new_aliases AS
SELECT found.*, on_list
FROM (
    FROM names WHERE url <> page_url
    UNION ALL
    SELECT url, NULL, 'chain_without_page'
    FROM moves ANTI JOIN names USING (url) ANTI JOIN false_urls USING (url)
    WHERE is_own
    UNION ALL
    SELECT url, NULL, 'check' FROM strays
) AS found
JOIN answers USING (url)
WHERE getvariable('identity') = 'page'
ORDER BY url;
