-- What is wanted and not settled, dealt to lanes. rounds.py describes the files made from the views.
-- Variables: max_redirects, max_retry_after, lanes, now, run_started, robots_lifetime.

-- As in web/urls.py and rounds.py.
CREATE TEMP MACRO host_of(url) AS regexp_extract(url, '^[a-z]+://(\[.*?\]|[^/:]+)', 1);
CREATE TEMP MACRO short_hash(url) AS (md5_number(url) & ((1::UHUGEINT << 48) - 1::UHUGEINT))::BIGINT;

-- The redirect targets off the list, each at its shortest distance from the list.
CREATE TEMP TABLE led_to AS
WITH RECURSIVE
    steps AS MATERIALIZED (
        SELECT url, on_list, redirect_url AS target, redirect_domain AS domain
        FROM (FROM stored.settled WHERE redirect_url IS NOT NULL) AS redirecting
        ANTI JOIN stored.urls ON urls.url = redirecting.redirect_url
    ),
    onward AS MATERIALIZED (FROM steps WHERE NOT on_list),
    walk (url, domain, hops) USING KEY (url) AS (
        SELECT target, min(domain), 1
        FROM steps
        WHERE on_list AND getvariable('max_redirects') > 0
        GROUP BY target
        UNION ALL
        SELECT target, min(onward.domain), min(hops) + 1
        FROM onward
        JOIN walk USING (url)
        ANTI JOIN recurring.walk AS seen ON seen.url = onward.target
        WHERE hops < getvariable('max_redirects')
        GROUP BY target
    )
SELECT url, host_of(url) AS host, domain, hops FROM walk;

CREATE TEMP TABLE pending AS
SELECT
    host,
    domain,
    short_hash(url) AS hash,
    concat_ws(' ', url, hops, coalesce(attempts, 0), coalesce(failed_at, 0)) AS line
FROM (SELECT url, host, domain, 0 AS hops FROM stored.urls UNION ALL FROM led_to) AS wanted
ANTI JOIN stored.settled USING (url)
LEFT JOIN (
    SELECT url, max(attempts) AS attempts, max(failed_at) AS failed_at
    FROM stored.setbacks
    ANTI JOIN stored.reopened ON reopened.url = setbacks.url AND failed_at <= reopened.fetched_at
    WHERE robots_for IS NULL
    GROUP BY url
) USING (url);

CREATE TEMP TABLE queues AS
WITH
    -- One domain for each host, even if the suffix list has changed between runs.
    hosts AS (
        SELECT host, min(domain) AS domain, count(*) AS urls, sum(strlen(line) + 1)::BIGINT AS size
        FROM pending
        GROUP BY host
    ),
    ranked AS (
        SELECT
            domain,
            (row_number() OVER (ORDER BY sum(urls) DESC, domain) - 1) % (2 * getvariable('lanes'))
                AS turn
        FROM hosts
        GROUP BY domain
    )
SELECT
    host,
    urls,
    (sum(size) OVER (ORDER BY host ROWS UNBOUNDED PRECEDING) - size)::BIGINT AS "offset",
    -- Largest first, back and forth across the lanes, which evens out their loads.
    least(turn, 2 * getvariable('lanes') - 1 - turn) AS lane
FROM hosts
JOIN ranked USING (domain);

CREATE TEMP VIEW queue_file AS SELECT line FROM pending ORDER BY host, line;

CREATE TEMP VIEW known_file AS
SELECT printf('%012x', hash)
FROM (SELECT hash FROM pending UNION ALL SELECT short_hash(url) FROM stored.settled)
ORDER BY hash;

CREATE TEMP VIEW hosts_file AS
WITH
    fresh AS MATERIALIZED (
        SELECT host, origin, fetched_at, failure, allow, disallow, crawl_delay
        FROM stored.robots
        -- An expired reading still tells the Crawl-delay to keep before asking again.
        WHERE fetched_at > getvariable('now') - 2 * getvariable('robots_lifetime')
        QUALIFY row_number() OVER (PARTITION BY origin ORDER BY fetched_at DESC) = 1
    ),
    readings AS (
        SELECT host, list(fresh) AS robots
        FROM fresh
        -- A new run asks again, as its settings or its luck may differ.
        WHERE failure IS NULL OR fetched_at > getvariable('run_started')
        GROUP BY host
    ),
    failing AS (
        SELECT
            host_of(robots_for) AS host,
            robots_for AS origin,
            arg_max(attempts, failed_at) AS attempts,
            max(failed_at) AS failed_at
        FROM stored.setbacks
        ANTI JOIN fresh ON fresh.origin = robots_for AND fresh.fetched_at >= failed_at
        WHERE robots_for IS NOT NULL
            AND failed_at > getvariable('now') - getvariable('robots_lifetime')
        GROUP BY robots_for
    ),
    retries AS (SELECT host, list(failing) AS robots_retries FROM failing GROUP BY host),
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
        'free_at', coalesce(free_at, 0),
        'robots', coalesce(robots, []),
        'robots_retries', coalesce(robots_retries, [])
    ) AS line
FROM queues
FULL JOIN readings USING (host)
FULL JOIN retries USING (host)
FULL JOIN waits USING (host)
ORDER BY host;
