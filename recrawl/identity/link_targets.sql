-- Finds the targets of links that were never requested as pages, and may yet name one.
-- Variable: one_in. The links of one page in so many are read, since an estimate needs no more.

CREATE TEMP VIEW read_links AS
SELECT unnest(links) AS url
FROM stored.settled
WHERE outcome = 'ok' AND hash(url) % getvariable('one_in') = 0;

-- Where each short link leads, once it has left the shorteners.
CREATE TEMP TABLE short_links AS
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT url, target FROM answers
        WHERE NOT is_own AND check_kind = 'short_link' AND how <> 'https_twin'
    ),
    walk AS (
        FROM steps ANTI JOIN (SELECT url AS target FROM steps) USING (target)
        UNION ALL
        SELECT steps.url, walk.target FROM steps JOIN walk ON steps.target = walk.url
    )
FROM walk;

CREATE TEMP TABLE requested AS
SELECT hash(url) AS hash FROM answers WHERE is_own AND (outcome <> 'blocked' OR status IS NOT NULL);

-- DuckDB cannot foresee how many links the lists hold, and might build its hash tables from them.
SET disabled_optimizers = 'join_order,build_side_probe_side';

CREATE TEMP TABLE unrequested AS
SELECT DISTINCT url
FROM (
    FROM (FROM read_links UNION ALL SELECT target FROM short_links)
    ANTI JOIN requested ON hash = hash(url)
)
SEMI JOIN (SELECT rough_key(url) AS rough FROM names) ON rough = rough_key(url);

RESET disabled_optimizers;

CREATE TEMP TABLE guesses (url VARCHAR, page_url VARCHAR, evidence VARCHAR);

CREATE TEMP VIEW link_names AS
FROM guesses ANTI JOIN short_links USING (url)
UNION ALL
SELECT short_links.url, page_url, 'short link'
FROM short_links
JOIN (SELECT url, page_url FROM names UNION ALL SELECT url, page_url FROM guesses) AS known
    ON known.url = target;

CREATE TEMP VIEW new_link_aliases AS
FROM link_names WHERE getvariable('identity') = 'page' ORDER BY url;
