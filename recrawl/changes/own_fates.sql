-- The fates by the hashes of their URLs, and a table for the similarities of the listed URLs' texts.
-- makes: own_fates, similarities

CREATE TEMP VIEW own_fates AS SELECT web.hash(url) AS hash, fate, reason, final_url, final_status FROM stored.fates;

CREATE TEMP TABLE similarities (hash UBIGINT, similarity DOUBLE);
