-- The views that become the round's files, which state/rounds.py describes.
-- reads: dealt, fetches, queues, readings, robots_retries, routes, served, serving, setbacks, short_hash,
-- reads: skipped, troubled_hosts, unsettled
-- makes: queue_file, known_file, hosts_file

-- URLs go by priority, and else at random, so that a broken part of a site does not pass for a broken
-- host. Retries come last and in reverse, so that a page that downs its server follows its victims.
-- The targets of redirects come first, as they would have in the round that met them.
CREATE TEMP VIEW queue_file AS
SELECT line FROM dealt ORDER BY host, failed_at DESC NULLS FIRST, is_target DESC, urgency DESC NULLS LAST, hash;

CREATE TEMP VIEW known_file AS
SELECT lower(to_base(hash, 16, 12))
FROM (
    SELECT hash FROM fetches
    UNION ALL SELECT short_hash(url) FROM unsettled WHERE getvariable('sample') IS NOT NULL
    UNION ALL SELECT short_hash(url) FROM skipped
    UNION ALL SELECT short_hash(url) FROM stored.pages
    UNION ALL SELECT short_hash(url) FROM stored.previous  -- Only a plan can ask if it changed.
    ORDER BY hash
);

CREATE TEMP VIEW hosts_file AS
WITH
    -- What --refetch asks for again may have been decided by a robots.txt that was no real one.
    doubted AS (
        SELECT web.origin_of(url) AS origin, max(round_number) AS until_round
        FROM stored.reopened
        WHERE reason = 'refetch'
        GROUP BY origin
    ),
    usable AS (
        SELECT
            readings.*,
            is_whole AND agent = getvariable('agent') AND fetched_at <= getvariable('now') + 1
                AND round_number > coalesce(until_round, -1)
                -- A run that got no page may have taken a portal's page for an empty file.
                AND (
                    disallow <> '' OR status IN (404, 410) OR EXISTS (FROM serving WHERE NOT old)
                    OR round_number >= getvariable('first_of_run')
                ) AS is_valid
        FROM readings
        LEFT JOIN doubted USING (origin)
    ),
    fresh AS (
        SELECT
            host,
            list({
                origin: origin, fetched_at: if(is_valid, fetched_at, 0), failure: failure,
                allow: allow, disallow: disallow, crawl_delay: crawl_delay, sitemaps: sitemaps
            }) AS robots
        FROM usable
        -- An expired robots.txt still tells the Crawl-delay to keep before asking again.
        WHERE fetched_at > getvariable('now') - 2 * getvariable('robots_lifetime')
            -- After a failure a new run asks again, as its settings or its luck may differ.
            AND (failure IS NULL OR round_number >= getvariable('first_of_run'))
        GROUP BY host
    ),
    retries AS (
        SELECT host, list({origin: origin, attempts: attempts, failed_at: failed_at}) AS retries
        FROM robots_retries
        GROUP BY host
    ),
    waits AS (
        SELECT host, max(host_free_at) AS free_at, max(delay) AS delay
        FROM setbacks
        WHERE host_free_at > getvariable('now')
            OR (delay > 0 AND failed_at > getvariable('now') - 24 * 3600)
        GROUP BY host
    )
SELECT
    host || ' ' || json_object(
        'lane', lane,
        'urls', coalesce(urls, 0),
        'offset', coalesce("offset", 0),
        'priority', priority,
        'free_at', coalesce(free_at, 0),
        'delay', coalesce(delay, 0),
        'has_answered', coalesce(has_answered, false),
        'served', page,
        'robots', coalesce(robots, []),
        'robots_retries', coalesce(retries, []),
        'routes', coalesce(ways, [])
    ) AS line
FROM queues
FULL JOIN fresh USING (host)
FULL JOIN retries USING (host)
FULL JOIN waits USING (host)
FULL JOIN (
    SELECT host, list({origin: origin, way: way, evidence: evidence, hsts: hsts}) AS ways FROM routes GROUP BY host
) USING (host)
LEFT JOIN troubled_hosts USING (host)
LEFT JOIN (
    SELECT host, {url: url, title: title, fingerprint: fingerprint, etag: etag} AS page
    FROM served SEMI JOIN serving USING (pick)
    WHERE NOT old
) USING (host)
ORDER BY host;
