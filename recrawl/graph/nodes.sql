-- Decides which answered URLs are nodes, and numbers them. The variables are the settings of network.*.
--
-- Their `answered` says in `no_page` why a URL is not one of its own, and their table `folds` has the
-- URLs that stand for another.
--
-- From here on a URL is known by its 128-bit hash. Joins on the URLs themselves spill many times more.
-- reads: answered
-- makes: judged, numbered

CREATE TEMP VIEW judged AS
SELECT
    *,
    CASE
        WHEN no_page IS NOT NULL THEN no_page
        WHEN getvariable('nodes') = 'list' AND NOT on_list THEN 'off_list'
        WHEN NOT regexp_matches(url, getvariable('include')::VARCHAR)
            OR regexp_matches(url, getvariable('exclude')::VARCHAR) THEN 'filtered'
        ELSE 'node'
    END AS reason
FROM answered;

CREATE TEMP VIEW ordered AS
SELECT url, host, domain, on_list FROM judged WHERE reason = 'node' ORDER BY web.sort_key(url, host);

-- A window with an order of its own would sort everything twice.
CREATE TEMP VIEW numbered AS SELECT row_number() OVER () - 1 AS id, *, NULL AS stable_id FROM ordered;
