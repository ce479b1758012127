-- What has become of each page. Variable: has_no_list, which is true of archives that are read whole.
-- reads: earlier_names, key_of, matches, new_pages, old_pages, site_of
-- makes: new_page_changes, missing, missing_names, same_nodes

CREATE TEMP TABLE same_nodes AS
SELECT a.id AS old_id, b.id AS new_id, new, keeps_targets
FROM matches JOIN old_pages AS a ON a.hash = old JOIN new_pages AS b ON b.hash = new
WHERE a.id IS NOT NULL AND b.id IS NOT NULL;

-- A redirect gets no row if its URL is a page on the other side, which has one.
CREATE TEMP MACRO unmatched(pages, others, side) AS TABLE
SELECT hash, id, key, site FROM query_table(pages)
WHERE hash NOT IN (SELECT if(side = 'old', old, new) FROM matches)
    AND NOT (is_redirect AND hash IN (SELECT hash FROM query_table(others)));

CREATE TEMP TABLE added AS SELECT hash FROM unmatched('new_pages', 'old_pages', 'new');

CREATE TEMP TABLE gone AS FROM unmatched('old_pages', 'new_pages', 'old');

CREATE TEMP TABLE missing_names AS
SELECT key, hash AS page, true AS is_own FROM gone
UNION
SELECT web.hash(key_of(url)), page, false FROM earlier_names SEMI JOIN gone ON hash = page;

-- An archive that has a page's site has been asked for the page.
CREATE TEMP TABLE asked AS
SELECT web.hash(key_of(url)) AS key, bool_or(fate <> 'unknown' OR reason = 'not_archived') AS is_answered
FROM stored.fates
WHERE EXISTS (FROM gone) AND CASE
    WHEN reason = 'not_archived' THEN final_url IS NULL AND web.hash(site_of(key_of(url))) IN (SELECT site FROM new_pages)
    ELSE coalesce(reason NOT IN ('excluded', 'host_cap', 'budget', 'not_fetched'), true)
END
GROUP BY key;

CREATE TEMP TABLE missing AS
SELECT
    hash,
    id,
    CASE
        WHEN NOT is_answered THEN 'unknown'
        WHEN is_answered OR (getvariable('has_no_list') AND site IN (SELECT site FROM new_pages)) THEN 'removed'
        ELSE 'not_asked'
    END AS change
FROM gone
LEFT JOIN (
    SELECT page AS hash, arg_max(is_answered, (is_own, is_answered)) AS is_answered
    FROM missing_names JOIN asked USING (key)
    GROUP BY page
) USING (hash);

CREATE TEMP TABLE old_urls AS
SELECT old, url AS previous_url FROM stored.previous JOIN (FROM matches WHERE old <> new) ON old = web.hash(url);

CREATE TEMP TABLE changed_pages AS
SELECT url, change, if(old IS NULL, NULL, coalesce(previous_url, url)) AS previous_url, similarity
FROM stored.latest
JOIN (SELECT new, old, change, similarity FROM matches UNION ALL SELECT hash, NULL, 'added', NULL FROM added) ON new = web.hash(url)
LEFT JOIN old_urls USING (old);

INSERT INTO changed_pages SELECT url, change, url, NULL FROM stored.previous JOIN missing ON hash = web.hash(url);

CREATE TEMP VIEW new_page_changes AS FROM changed_pages ORDER BY url, change;
