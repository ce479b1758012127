-- Deals the pending URLs to lanes. It runs after pending.sql.
--
-- `jobs` joins each pending URL to what earlier rounds learnt of it: the attempts used, and whether
-- it, its origin or its host is parked. Parked URLs are left out, unless no others remain, which
-- makes the round the last call. `queues` then gives each domain to a lane. The views named `*_file`
-- become the round's files, which state/rounds.py describes.
--
-- Variables: lanes, delay, longest_delay, max_retry_after, now, run_started,
-- robots_lifetime, long_queue, long_queue_rest.

CREATE TEMP TABLE readings AS
FROM stored.robots
QUALIFY row_number() OVER (PARTITION BY origin ORDER BY fetched_at DESC) = 1;

CREATE TEMP TABLE robots_retries AS
SELECT
    web.host_of(robots_for) AS host,
    robots_for AS origin,
    arg_max(attempts, failed_at) AS attempts,
    max(failed_at) FILTER (parks IS NOT NULL) AS parked_at,
    max(failed_at) AS failed_at
FROM stored.setbacks
ANTI JOIN readings ON readings.origin = robots_for AND readings.fetched_at >= failed_at
WHERE robots_for IS NOT NULL
GROUP BY robots_for;

-- A host is parked until any page of it is settled.
CREATE TEMP TABLE troubled_hosts AS
WITH parkings AS MATERIALIZED (
    SELECT host, max(failed_at) AS at FROM stored.setbacks WHERE parks = 'host' GROUP BY host
)
SELECT
    host,
    if(coalesce(last_page, 0) < parkings.at, parkings.at, NULL) AS parked_at,
    coalesce(has_answered, false) AS has_answered
FROM parkings
LEFT JOIN (
    SELECT host, max(fetched_at) AS last_page, bool_or(status < 500) AS has_answered
    FROM stored.pages SEMI JOIN parkings USING (host)
    GROUP BY host
) USING (host);

CREATE TEMP TABLE jobs AS
SELECT
    pending.host,
    pending.domain,
    short_hash(url) AS hash,
    if(tried.attempts > 0, tried.failed_at, NULL) AS failed_at,
    coalesce(due_checks.links, reach.score, priorities.priority) AS urgency,
    coalesce(pending.check_kind IN ('made_up', 'short_link'), false) AS needs_answer,
    concat_ws(
        ' ',
        url,
        hops,
        pending.depth,
        coalesce(tried.attempts, 0),
        coalesce(tried.failed_at, 0),
        '-' || if(is_suspect, 's', '') || if(is_loop, 'c', '') || if(is_sitemap, 'm', '')
            || if(was_node AND NOT needs_answer, 'n', ''),
        'p' || urgency,
        'k' || pending.check_kind,
        if(is_loop OR is_sitemap OR needs_answer, NULL, conditions)
    ) AS line,
    if(is_parked, 'infinity'::DOUBLE, greatest(origins.parked_at, troubled_hosts.parked_at))
        AS parked_at
FROM pending
LEFT JOIN (
    SELECT
        url,
        max(attempts) AS attempts,
        max(failed_at) AS failed_at,
        bool_or(parks = 'page') AS is_parked,
        bool_or(detail = 'parser_failure') AS is_suspect
    FROM stored.setbacks
    ANTI JOIN stored.reopened ON reopened.url = setbacks.url AND failed_at <= reopened.fetched_at
    WHERE robots_for IS NULL
    GROUP BY url
) AS tried USING (url)
LEFT JOIN (SELECT DISTINCT url, true AS is_loop FROM stored.reopened WHERE reason = 'cookie_loop')
    USING (url)
LEFT JOIN priorities USING (url)
LEFT JOIN (SELECT url, links FROM stored.due_checks) AS due_checks USING (url)
LEFT JOIN (SELECT url, score FROM stored.reach WHERE is_chosen AND depth > 0) AS reach USING (url)
LEFT JOIN (
    SELECT
        url,
        true AS was_node,
        if(
            is_complete AND outcome = 'ok',
            concat_ws(' ', 'e' || url_encode(etag), 'm' || url_encode(last_modified)),
            NULL
        ) AS conditions
    FROM stored.previous
    WHERE outcome IN ('ok', 'redirect')
) USING (url)
LEFT JOIN robots_retries AS origins ON origins.origin = web.origin_of(url)
LEFT JOIN troubled_hosts ON troubled_hosts.host = pending.host;

-- A long queue would prolong the crawl if it began only at the end, so it is tried now and then.
UPDATE jobs SET parked_at = NULL
WHERE parked_at < getvariable('now') - getvariable('long_queue_rest')
    AND host IN (
        SELECT host FROM jobs WHERE parked_at IS NOT NULL
        GROUP BY host HAVING count(*) >= getvariable('long_queue')
    );

SET VARIABLE is_last_call = (SELECT bool_and(parked_at IS NOT NULL) FROM jobs);
CREATE TEMP VIEW dealt AS FROM jobs WHERE parked_at IS NULL OR getvariable('is_last_call');

CREATE TEMP TABLE queues AS
WITH
    -- One domain for each host, even if the suffix list has changed between runs.
    hosts AS (
        SELECT
            host,
            min(domain) AS domain,
            count(*) AS urls,
            sum(strlen(line) + 1)::BIGINT AS size,
            max(urgency) AS priority
        FROM dealt
        GROUP BY host
    ),
    ranked AS (
        SELECT
            domain,
            (row_number() OVER (ORDER BY sum(urls) DESC, domain) - 1) % (2 * getvariable('lanes'))
                AS place
        FROM hosts
        GROUP BY domain
    )
SELECT
    host,
    domain,
    urls,
    priority,
    (sum(size) OVER (ORDER BY host ROWS UNBOUNDED PRECEDING) - size)::BIGINT AS "offset",
    -- Largest first, back and forth across the lanes, which evens out their loads.
    least(place, 2 * getvariable('lanes') - 1 - place) AS lane
FROM hosts
JOIN ranked USING (domain);

CREATE TEMP VIEW largest AS
SELECT host, urls, urls * greatest(getvariable('delay'), crawl_delay) AS seconds
FROM queues
LEFT JOIN (
    SELECT host, max(crawl_delay) AS crawl_delay
    FROM readings
    WHERE crawl_delay <= getvariable('longest_delay')
    GROUP BY host
) USING (host)
ORDER BY seconds DESC, urls DESC, host;

CREATE TEMP VIEW answers AS
SELECT origin, host, domain, fetched_at FROM readings WHERE status IS NOT NULL
UNION ALL
SELECT robots_for, host, domain, failed_at
FROM stored.setbacks
WHERE status IS NOT NULL AND url = robots_for || '/robots.txt';

-- A witness for each of the domains that answered last. It goes to the lane that has its domain.
CREATE TEMP VIEW witnesses AS
SELECT
    origin,
    coalesce(lane, (row_number() OVER (PARTITION BY lane ORDER BY domain) - 1) % lanes) AS lane
FROM (
    SELECT domain, arg_max(origin, fetched_at) AS origin
    FROM answers ANTI JOIN excluded_among('answers') USING (host)
    GROUP BY domain
    ORDER BY max(fetched_at) DESC
    LIMIT 12 * getvariable('lanes')
)
LEFT JOIN (SELECT DISTINCT domain, lane FROM queues) USING (domain)
CROSS JOIN (SELECT max(lane) + 1 AS lanes FROM queues);

-- By priority, and else at random, so that a broken part of a site does not look like a broken
-- host. Retries come last and in reverse, so that a page that downs its server follows its victims.
CREATE TEMP VIEW queue_file AS
SELECT line FROM dealt ORDER BY host, failed_at DESC NULLS FIRST, urgency DESC NULLS LAST, hash;

CREATE TEMP VIEW known_file AS
SELECT printf('%012x', hash)
FROM (
    SELECT short_hash(url) AS hash FROM unsettled
    UNION ALL SELECT short_hash(url) FROM stored.skipped
    UNION ALL SELECT short_hash(url) FROM stored.pages
    UNION ALL SELECT short_hash(url) FROM stored.previous  -- Only a plan can ask if it changed.
    ORDER BY hash
);

CREATE TEMP VIEW hosts_file AS
WITH
    fresh AS (
        SELECT
            host,
            list({
                origin: origin, fetched_at: if(is_whole, fetched_at, 0), failure: failure,
                allow: allow, disallow: disallow, crawl_delay: crawl_delay, sitemaps: sitemaps
            }) AS robots
        FROM readings
        -- An expired robots.txt still tells the Crawl-delay to keep before asking again.
        WHERE fetched_at > getvariable('now') - 2 * getvariable('robots_lifetime')
            -- After a failure a new run asks again, as its settings or its luck may differ.
            AND (failure IS NULL OR fetched_at > getvariable('run_started'))
        GROUP BY host
    ),
    retries AS (
        SELECT host, list({origin: origin, attempts: attempts, failed_at: failed_at}) AS retries
        FROM robots_retries
        GROUP BY host
    ),
    waits AS (
        SELECT host, max(least(host_free_at, failed_at + getvariable('max_retry_after'))) AS free_at
        FROM stored.setbacks
        WHERE host_free_at > getvariable('now')
        GROUP BY host
    )
SELECT
    host || ' ' || json_object(
        'lane', lane,
        'urls', coalesce(urls, 0),
        'offset', coalesce("offset", 0),
        'priority', priority,
        'free_at', coalesce(free_at, 0),
        'has_answered', coalesce(has_answered, false),
        'robots', coalesce(robots, []),
        'robots_retries', coalesce(retries, [])
    ) AS line
FROM queues
FULL JOIN fresh USING (host)
FULL JOIN retries USING (host)
FULL JOIN waits USING (host)
LEFT JOIN troubled_hosts USING (host)
ORDER BY host;
