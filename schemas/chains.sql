-- Walks along redirects. Each macro takes the name of a table of `steps`, from `url` to `target`.
-- DuckDB 1 cannot run these, so crawl.duckdb does not have them.

-- The URLs of the table `starts`, and all that steps lead to from there.
CREATE MACRO stored.reachable(starts, steps) AS TABLE
WITH RECURSIVE walk (url) AS (
    SELECT DISTINCT url FROM query_table(starts)
    UNION
    SELECT target FROM query_table(steps) JOIN walk USING (url)
)
FROM walk;

-- Where each URL's chain ends. It is walked backwards from there, which visits each step once, and
-- leaves out the URLs that lead into a loop.
CREATE MACRO stored.chain_ends(steps) AS TABLE
WITH RECURSIVE walk (url, end_url) AS (
    SELECT url, target
    FROM query_table(steps) ANTI JOIN (SELECT url AS target FROM query_table(steps)) USING (target)
    UNION ALL
    SELECT step.url, end_url FROM query_table(steps) AS step JOIN walk ON step.target = walk.url
)
FROM walk;

-- The targets within `most` hops of a step that `is_start`, each with its fewest `hops`. The steps
-- also have the `domain` of their target, and a `depth` to hand on.
CREATE MACRO stored.targets(steps, most) AS TABLE
WITH RECURSIVE walk (url, domain, hops, depth) USING KEY (url) AS (
    SELECT target, min(domain), 1, min(depth)
    FROM query_table(steps) WHERE is_start AND most > 0
    GROUP BY target
    UNION ALL
    SELECT target, min(onward.domain), min(hops) + 1, min(onward.depth)
    FROM (FROM query_table(steps) WHERE NOT is_start) AS onward
    JOIN walk USING (url)
    ANTI JOIN recurring.walk AS seen ON seen.url = onward.target
    WHERE hops < most
    GROUP BY target
)
FROM walk;

CREATE MACRO web.without_www(host) AS if(starts_with(host, 'www.'), host[5:], host);

-- Whether a redirect keeps the path, and changes no more than the scheme, the port and `www.`.
CREATE MACRO web.is_respelt(url, target) AS web.path_of(url) = web.path_of(target)
    AND web.without_www(web.host_of(url)) = web.without_www(web.host_of(target));

-- The origins that have given a true 404 for a page, and so need not be asked for a made-up URL.
-- Their images and other files do not count, since a server often answers for those by itself.
CREATE VIEW stored.honest AS
SELECT DISTINCT web.origin_of(url) AS origin
FROM stored.settled
WHERE detail = 'not_found'
    AND web.extension_of(url) IN ('', 'htm', 'html', 'php', 'asp', 'aspx', 'jsp', 'cfm');

-- The checks, and for each that got no answer the previous crawl's, with all that it led to then.
CREATE VIEW stored.known_checks AS
WITH
    unanswered AS MATERIALIZED (SELECT url FROM stored.checks WHERE outcome = 'unreachable'),
    steps AS MATERIALIZED (
        SELECT url, coalesce(redirect_url, excerpt.script_target) AS target FROM stored.previous_checks
    ),
    kept AS MATERIALIZED (
        FROM stored.previous_checks
        SEMI JOIN stored.reachable('unanswered', 'steps') USING (url)
        ANTI JOIN (FROM stored.checks WHERE outcome <> 'unreachable') USING (url)
    )
FROM kept UNION ALL FROM stored.checks ANTI JOIN kept USING (url);
