-- The text that a listed URL led to is compared with the one that it leads to, whatever pages those are.
-- reads: earlier_ends, own_fates, similarities, similarity
-- makes: similarities
-- only if: FROM stored.previous

CREATE TEMP TABLE ends AS
SELECT hash, if(end_url IS NULL, hash, web.hash(end_url)) AS old, if(final_url IS NULL, hash, web.hash(final_url)) AS new
FROM (FROM own_fates WHERE fate <> 'unknown')
SEMI JOIN (SELECT web.hash(url) AS hash FROM stored.urls) USING (hash)
LEFT JOIN earlier_ends ON hash = web.hash(url);

CREATE TEMP TABLE old_texts AS
SELECT hash, new, text_sketch AS old_sketch FROM stored.previous JOIN ends ON old = web.hash(url) WHERE len(text_sketch) > 0;

INSERT INTO similarities
SELECT hash, similarity(old_sketch, text_sketch) AS similarity FROM stored.settled JOIN old_texts ON new = web.hash(url);

-- The previous crawl may know its page by another URL.
INSERT INTO similarities
SELECT hash, similarity
FROM (FROM ends ANTI JOIN similarities USING (hash))
JOIN (FROM stored.page_changes WHERE similarity IS NOT NULL) ON new = web.hash(url);
