-- A new row for each stale http page whose https twin has answered. It supersedes the stale one.
-- makes: moved

CREATE OR REPLACE TEMP TABLE moved AS
SELECT * REPLACE (NULL AS reused, fetched_at + 0.001 AS fetched_at)
FROM (FROM stored.latest WHERE reused = 'stale' AND stored.has_twin(url, status, detail))
SEMI JOIN (SELECT 'http' || url[6:] AS url FROM stored.current WHERE outcome IN ('ok', 'redirect', 'gone'))
    USING (url);
