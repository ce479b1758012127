-- Gives each entry of the list its fate, its node and the similarity of its text.
-- reads: earlier_ends, folds, similarity
-- makes: all_entries, results

-- The list of an earlier release may be gone, or have given other URLs then. Archives need none.
CREATE TEMP TABLE other_entries AS
SELECT NULL::BIGINT AS line, url AS entry, url, NULL::TEXT AS reason
FROM stored.urls ANTI JOIN (SELECT hash(url) AS hash FROM stored.entries) ON hash = hash(url)
UNION ALL
SELECT line, text, NULL, reason FROM stored.rejected WHERE NOT EXISTS (FROM stored.entries)
ORDER BY line, url;

CREATE TEMP VIEW all_entries AS FROM stored.entries UNION ALL BY NAME FROM other_entries;

CREATE TEMP TABLE own_fates AS
SELECT hash(url) AS hash, fate, reason, final_url, final_status
FROM stored.fates SEMI JOIN (SELECT hash(url) AS hash FROM stored.urls) ON hash = hash(url);

CREATE TEMP TABLE node_ids AS SELECT hash(url) AS hash, id FROM stored.nodes;

INSERT INTO node_ids SELECT hash(url), id FROM folds JOIN node_ids ON hash = hash(final_url);

-- The text that the URL led to is compared with the one that it leads to, whatever pages those are.
CREATE TEMP TABLE ends AS
SELECT hash, if(end_url IS NULL, hash, hash(end_url)) AS old, if(final_url IS NULL, hash, hash(final_url)) AS new
FROM (FROM own_fates WHERE fate <> 'unknown' AND EXISTS (FROM stored.previous))
LEFT JOIN earlier_ends ON hash = hash(url);

CREATE TEMP TABLE old_texts AS
SELECT hash, new, text_sketch AS old_sketch FROM stored.previous JOIN ends ON old = hash(url) WHERE len(text_sketch) > 0;

CREATE TEMP TABLE similarities AS
SELECT hash, similarity(old_sketch, text_sketch) AS similarity FROM stored.settled JOIN old_texts ON new = hash(url);

-- The previous crawl may know its page by another URL.
INSERT INTO similarities
SELECT hash, similarity
FROM (FROM ends ANTI JOIN similarities USING (hash))
JOIN (FROM stored.page_changes WHERE similarity IS NOT NULL) ON new = hash(url);

CREATE TEMP TABLE numbers AS
SELECT row_number() OVER () AS number, hash(url) AS hash FROM all_entries;

CREATE TEMP TABLE joined AS
SELECT number, fate, reason, final_url, final_status, id AS node, similarity
FROM numbers
LEFT JOIN own_fates USING (hash)
LEFT JOIN node_ids USING (hash)
LEFT JOIN similarities USING (hash);

-- In the order of the entries, so that the user's columns need no sorting.
CREATE TEMP TABLE results AS FROM joined ORDER BY number;
