-- Decides which answered URLs are nodes, and numbers them.
-- The variables are the settings of network.*.
--
-- From here on a URL is known by its 128-bit hash. Joins on the URLs themselves spill many times more.

CREATE TEMP TABLE folds AS
SELECT md5_number(url) AS hash, hash(url) AS quick_hash, md5_number(final_url) AS final_hash
FROM redirects
WHERE getvariable('redirects') = 'merge' AND kind = 'http' AND ending = 'ok';

CREATE TEMP VIEW answered AS
SELECT
    *,
    getvariable('redirects') = 'merge' AND outcome = 'redirect' AS folded,
    getvariable('nodes') = 'list' AND NOT on_list AS unlisted
FROM stored.settled
WHERE outcome IN ('ok', 'redirect');

CREATE TEMP VIEW ordered AS
SELECT url, host, domain, on_list
FROM answered
WHERE NOT folded AND NOT unlisted
ORDER BY web.sort_key(url, host);

-- A window with an order of its own would sort everything twice.
CREATE TEMP VIEW numbered AS SELECT row_number() OVER () - 1 AS id, * FROM ordered;
