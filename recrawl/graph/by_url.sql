-- A node is a URL. Defines `folds` and `answered` for nodes.sql.
-- makes: folds, answered

CREATE TEMP TABLE folds (hash UHUGEINT, final_hash UHUGEINT);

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
