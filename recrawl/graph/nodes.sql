-- Decides which answered URLs are nodes, and numbers them.
-- Variables: merge_redirects, list_only.
--
-- From here on a URL is known by its 128-bit hash. Joins on the URLs themselves spill many times more.

CREATE TEMP TABLE folds AS
SELECT md5_number(url) AS hash, hash(url) AS quick_hash, md5_number(final_url) AS final_hash
FROM redirects
WHERE getvariable('merge_redirects') AND kind = 'http' AND ending = 'ok';

CREATE TEMP VIEW answered AS
SELECT
    *,
    getvariable('merge_redirects') AND outcome = 'redirect' AS folded,
    getvariable('list_only') AND NOT on_list AS unlisted
FROM stored.settled
WHERE outcome IN ('ok', 'redirect');

-- The order is that of sort_key in web/urls.py. Chr(1) sorts before every character of a URL,
-- so the joined key sorts as its parts would.
CREATE TEMP VIEW ordered AS
SELECT url, host, domain, on_list
FROM (
    SELECT
        *,
        split_part(url, ':', 1) AS scheme,
        strlen(split_part(url, '/', 3)) + strlen(scheme) + 3 AS origin_length,
        substr(split_part(url, '/', 3), strlen(host) + 2) AS port
    FROM answered
    WHERE NOT folded AND NOT unlisted
)
ORDER BY concat_ws(
    chr(1),
    array_to_string(list_reverse(string_split(host, '.')), '.'),
    substr(url, origin_length + 1),
    scheme,
    -- The default port is not written, and sorts by its number all the same.
    lpad(coalesce(nullif(port, ''), if(scheme = 'http', '80', '443')), 5, '0')
);

-- A window with an order of its own would sort everything twice.
CREATE TEMP VIEW numbered AS SELECT row_number() OVER () - 1 AS id, * FROM ordered;
