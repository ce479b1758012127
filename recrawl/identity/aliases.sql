-- Finds the page that each requested URL stands for.

CREATE TEMP TABLE folded AS
WITH RECURSIVE walk (url, page_url, evidence) AS (
    FROM copies ANTI JOIN (SELECT url AS leader_url FROM copies) USING (leader_url)
    UNION ALL
    SELECT copies.url, page_url, copies.evidence FROM copies JOIN walk ON leader_url = walk.url
)
FROM walk;

INSERT INTO new_aliases SELECT folded.*, on_list FROM folded JOIN answers USING (url);

-- These two are tables, since all their joins at once can exceed the memory limit.
CREATE TEMP TABLE ended AS
SELECT url, how, on_list, end_url
FROM (FROM moves WHERE is_own)
ANTI JOIN false_urls USING (url)
LEFT JOIN chains USING (url);

-- The URLs that answered with a real page, each with the page's own URL.
CREATE TEMP TABLE answering AS
SELECT url, coalesce(page_url, url) AS page_url FROM real_pages LEFT JOIN folded USING (url);

INSERT INTO new_aliases
SELECT
    ended.url,
    page_url,
    CASE
        WHEN page_url IS NULL THEN 'chain_without_page'
        WHEN how = 'redirect' THEN 'HTTP redirect'
        WHEN how = 'refresh' THEN 'timed refresh'
        WHEN how = 'script' THEN 'script'
        ELSE 'https twin'
    END,
    on_list
FROM ended
LEFT JOIN answering ON answering.url = end_url
UNION ALL
SELECT url, NULL, 'check', false FROM strays;

-- The pass over the links needs their room.
DROP TABLE moves;
DROP TABLE chains;
DROP TABLE folded;
DROP TABLE ended;
DROP TABLE answering;
