-- The pages that were requested only for a presumed redirect, and to which the true answer does not lead.
-- reads: targets
-- makes: needless

CREATE OR REPLACE TEMP TABLE needless AS
WITH
    unwanted AS MATERIALIZED (
        SELECT url, redirect_url AS target, fetched_at
        FROM (FROM stored.latest WHERE hops > 0 AND check_kind IS NULL)
        ANTI JOIN targets USING (url)
        ANTI JOIN (FROM stored.reached WHERE is_chosen) USING (url)
    ),
    presumed AS MATERIALIZED (
        SELECT redirect_url AS url
        FROM stored.pages SEMI JOIN (FROM stored.reopened WHERE reason = 'shortcut') USING (url, fetched_at)
    )
SELECT url, fetched_at, 'needless' AS reason
FROM unwanted
SEMI JOIN stored.reachable('presumed', 'unwanted') USING (url);
