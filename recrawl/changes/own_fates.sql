-- The fates of the listed URLs, and a table for the similarities of their texts.
-- makes: own_fates, similarities

CREATE TEMP TABLE own_fates AS
SELECT web.hash(url) AS hash, fate, reason, final_url, final_status
FROM stored.fates SEMI JOIN (SELECT web.hash(url) AS hash FROM stored.urls) ON hash = web.hash(url);

CREATE TEMP TABLE similarities (hash UBIGINT, similarity DOUBLE);
