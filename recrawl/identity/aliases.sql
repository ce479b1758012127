-- Finds the page that each requested URL stands for.
-- reads: answers, chains, copies, false_urls, moves, new_aliases, real_pages, strays
-- makes: new_aliases
-- only if: SELECT 1 WHERE getvariable('identity') = 'page'

CREATE TEMP TABLE folded AS
WITH steps AS (SELECT url, leader_url AS target FROM copies)
SELECT url, end_url AS page_url, evidence FROM stored.chain_ends('steps') JOIN copies USING (url);

INSERT INTO new_aliases SELECT folded.*, on_list FROM folded JOIN answers USING (url);

-- These two are tables, since all their joins at once can exceed the memory limit.
CREATE TEMP TABLE ended AS
SELECT url, how, is_presumed, on_list, end_url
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
        WHEN is_presumed THEN 'presumed redirect'
        WHEN how = 'redirect' THEN 'HTTP redirect'
        WHEN how = 'refresh' THEN 'timed refresh'
        WHEN how = 'unpunctuated' THEN 'stray punctuation'
        ELSE replace(how, '_', ' ')
    END,
    on_list
FROM ended
LEFT JOIN answering ON answering.url = end_url
UNION ALL
SELECT url, NULL, 'check', false FROM strays;
