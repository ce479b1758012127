-- A node is a URL. Defines `folds` and `answered` for nodes.sql.
-- makes: folds, answered

CREATE TEMP TABLE folds AS
SELECT md5_number(url) AS hash, hash(url) AS quick_hash, md5_number(final_url) AS final_hash
FROM redirects
WHERE getvariable('redirects') = 'merge' AND kind = 'http' AND ending = 'ok'
    AND url NOT IN (SELECT url FROM stored.latest WHERE check_kind IS NOT NULL);

CREATE TEMP VIEW answered AS
SELECT
    url,
    host,
    domain,
    on_list,
    distinct_links,
    CASE
        WHEN check_kind IS NOT NULL THEN 'check'
        WHEN getvariable('redirects') = 'merge' AND outcome = 'redirect' THEN 'merged'
    END AS no_page
FROM stored.settled
WHERE outcome IN ('ok', 'redirect');
