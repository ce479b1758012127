-- A node is a page, as recrawl/identity has found them. Defines `folds` and `answered` for nodes.sql.

CREATE TEMP TABLE folds AS
SELECT md5_number(url) AS hash, hash(url) AS quick_hash, md5_number(page_url) AS final_hash
FROM stored.all_aliases;

CREATE TEMP VIEW answered AS
SELECT url, host, domain, on_list OR led_to.url IS NOT NULL AS on_list, distinct_links, no_page
FROM stored.settled
LEFT JOIN (
    SELECT url, if(page_url IS NULL, evidence, 'alias') AS no_page FROM stored.aliases
    UNION ALL
    SELECT url, kind FROM suspects WHERE dropped
) USING (url)
LEFT JOIN (SELECT DISTINCT page_url AS url FROM stored.aliases WHERE on_list) AS led_to USING (url)
WHERE outcome IN ('ok', 'redirect');
