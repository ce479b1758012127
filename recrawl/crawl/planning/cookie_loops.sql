-- The URLs on a redirect loop within one domain that sets a cookie, and that have not been played yet.
-- makes: unplayed_loops

CREATE OR REPLACE TEMP VIEW unplayed_loops AS
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT url, redirect_url AS target, sets_cookie, fetched_at
        FROM stored.settled
        WHERE outcome = 'redirect' AND redirect_domain = domain
    ),
    walk (start, target, visited) AS (
        SELECT url, target, [url] FROM steps WHERE sets_cookie
        UNION ALL
        SELECT start, steps.target, list_append(visited, steps.url)
        FROM walk
        JOIN steps ON steps.url = walk.target
        WHERE walk.target <> start AND len(visited) < getvariable('max_steps')
    )
SELECT url, fetched_at, 'cookie_loop' AS reason
FROM steps
SEMI JOIN (SELECT unnest(visited) AS url FROM walk WHERE target = start) USING (url)
ANTI JOIN (FROM stored.reopened WHERE reason = 'cookie_loop') USING (url);
