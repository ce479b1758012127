-- Gives each entry of the list its fate, its node and the similarity of its text.
-- reads: folds, own_fates, similarities
-- makes: all_entries, results

-- The list of an earlier release may be gone, or have given other URLs then. Archives need none.
CREATE TEMP TABLE other_entries AS
SELECT NULL::BIGINT AS line, url AS entry, url, NULL::TEXT AS reason
FROM stored.urls ANTI JOIN (SELECT web.hash(url) AS hash FROM stored.entries) ON hash = web.hash(url)
UNION ALL
SELECT line, text, NULL, reason FROM stored.rejected WHERE NOT EXISTS (FROM stored.entries)
ORDER BY line, url;

CREATE TEMP VIEW all_entries AS FROM stored.entries UNION ALL BY NAME FROM other_entries;

CREATE TEMP TABLE node_ids AS SELECT web.hash(url) AS hash, id FROM stored.nodes;

INSERT INTO node_ids SELECT web.hash(url), id FROM folds JOIN node_ids ON hash = web.hash(final_url);

-- Its `rowid` numbers the entries, which a window would do in one thread.
CREATE TEMP TABLE numbers AS SELECT web.hash(url) AS hash FROM all_entries;

CREATE TEMP TABLE joined AS
SELECT numbers.rowid AS number, fate, reason, final_url, final_status, id AS node, similarity
FROM numbers
LEFT JOIN own_fates USING (hash)
LEFT JOIN node_ids USING (hash)
LEFT JOIN similarities USING (hash);

-- In the order of the entries, so that the user's columns need no sorting.
CREATE TEMP TABLE results AS FROM joined ORDER BY number;
