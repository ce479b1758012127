-- Holds back the URLs that are known to give no new page: other spellings of one, and those of parked hosts.
-- reads: false_pages, queued, untracked, waiting
-- makes: waiting

-- A closing slash or `www.` may well make another page, and so is no mere spelling here.
CREATE OR REPLACE TEMP MACRO spelling_of(url) AS
web.hash(if(contains(url, '='), untracked(url), url).regexp_replace('^https?|(/)index\.html?$', '\1', 'g'));

-- Of several that wait, the best goes first. The others get their turn only if it gives no page.
UPDATE waiting SET held_by = 'identity'
WHERE rowid IN (
    SELECT id
    FROM (
        SELECT NULL AS id, url, NULL AS place
        FROM stored.settled ANTI JOIN false_pages USING (url)
        WHERE outcome = 'ok'
        UNION ALL
        SELECT id, url, place FROM queued
    )
    QUALIFY row_number() OVER (PARTITION BY spelling_of(url) ORDER BY place NULLS FIRST) > 1
)
OR host IN (SELECT web.host_of(url) FROM false_pages WHERE kind = 'parked' AND evidence ^@ 'is on a host');
