-- Finds where URLs are known to lead, if that may be in another unit.
-- reads: folder_of
-- makes: ends, moves, known_prefixes

-- A link to a dead page does not cite the seller or the sign-in form to which it is sent.
CREATE TEMP TABLE steps AS
SELECT url, min(redirect_url) AS target
FROM (
    SELECT url, redirect_url FROM stored.settled WHERE outcome = 'redirect'
    UNION ALL
    SELECT url, redirect_url FROM stored.known_checks WHERE check_kind = 'short_link' AND outcome = 'redirect'
)
ANTI JOIN stored.all_aliases USING (url)
ANTI JOIN (FROM stored.suspects WHERE kind <> 'needs_script') USING (url)
GROUP BY url;

SET VARIABLE has_paths = EXISTS (FROM stored.prefixes WHERE folder_of(prefix) <> '/');

CREATE TEMP TABLE ends AS
FROM (FROM stored.chain_ends('steps') UNION ALL SELECT url, page_url FROM stored.all_aliases)
WHERE split_part(url, '/', 3) <> split_part(end_url, '/', 3) OR getvariable('has_paths');

CREATE TEMP TABLE moves (place TEXT, node BIGINT, new_place TEXT);
CREATE TEMP TABLE known_prefixes AS SELECT prefix, site FROM stored.prefixes;
