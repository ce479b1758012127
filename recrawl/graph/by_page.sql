-- A node is a page, as recrawl/identity has found them. Defines `folds` and `answered` for nodes.sql.
-- makes: folds, answered

CREATE TEMP TABLE folds AS
SELECT web.long_hash(url) AS hash, web.long_hash(page_url) AS final_hash FROM stored.all_aliases;

CREATE TEMP TABLE no_pages AS
SELECT web.long_hash(url) AS hash, if(page_url IS NULL, evidence, 'alias') AS no_page FROM stored.aliases
UNION ALL
SELECT web.long_hash(url), kind FROM suspects WHERE dropped;

CREATE TEMP TABLE led_to AS SELECT DISTINCT web.long_hash(page_url) AS hash FROM stored.aliases WHERE on_list;

CREATE TEMP TABLE answered AS
SELECT url, host, domain, on_list OR led_to.hash IS NOT NULL AS on_list, distinct_links, no_page
FROM (SELECT *, web.long_hash(url) AS hash FROM stored.settled WHERE outcome IN ('ok', 'redirect'))
LEFT JOIN no_pages USING (hash)
LEFT JOIN led_to USING (hash);
