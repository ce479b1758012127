-- Deals the pending URLs to lanes.
--
-- `fetches` joins each pending URL to what earlier rounds learnt of it: the attempts used, and whether it,
-- its origin or its host is deferred. Deferred URLs are left out, unless no others remain, which makes the
-- round the last call. `queues` then gives each domain to a lane.
-- reads: pending, priorities, short_hash, former_ways
-- makes: fetches, dealt, queues, largest, setbacks, readings, robots_retries, troubled_hosts

-- A stored time that lies ahead was taken before the clock was set back. It counts as just now if it
-- is from the last round, and otherwise as long ago.
CREATE TEMP MACRO in_the_past(round_number, seconds) AS CASE
    WHEN seconds <= getvariable('now') THEN seconds
    WHEN round_number = getvariable('last_round') THEN getvariable('now')
    ELSE 0
END;

CREATE TEMP VIEW setbacks AS
SELECT
    * REPLACE (
        in_the_past(round_number, failed_at) AS failed_at,
        in_the_past(round_number, failed_at)
            + least(host_free_at - failed_at, getvariable('max_retry_after')) AS host_free_at
    ),
    stored.moment(round_number, failed_at) AS moment,
    failed_at AS stored_at
FROM stored.setbacks AS stored_setbacks;

CREATE TEMP TABLE readings AS
SELECT *, stored.moment(round_number, fetched_at) AS moment
FROM stored.robots
QUALIFY row_number() OVER (PARTITION BY origin ORDER BY moment DESC) = 1;

CREATE TEMP TABLE robots_retries AS
SELECT
    web.host_of(robots_for) AS host,
    robots_for AS origin,
    arg_max(attempts, setbacks.moment) AS attempts,
    max(failed_at) FILTER (parks IS NOT NULL) AS deferred_at,
    max(failed_at) AS failed_at
FROM setbacks
ANTI JOIN readings ON readings.origin = robots_for AND readings.moment >= setbacks.moment
WHERE robots_for IS NOT NULL
GROUP BY robots_for;

-- A host is deferred until any page of it is settled.
CREATE TEMP TABLE troubled_hosts AS
WITH deferrals AS MATERIALIZED (
    SELECT host, max(moment) AS moment, max(failed_at) AS at
    FROM setbacks
    WHERE parks = 'host'
    GROUP BY host
)
SELECT
    host,
    if(coalesce(last_page, 0) < deferrals.moment, deferrals.at, NULL) AS deferred_at,
    coalesce(has_answered, false) AS has_answered
FROM deferrals
LEFT JOIN (
    SELECT
        host,
        max(stored.moment(round_number, fetched_at)) AS last_page,
        bool_or(status < 500) AS has_answered
    FROM stored.pages SEMI JOIN deferrals USING (host)
    GROUP BY host
) USING (host);

CREATE TEMP TABLE fetches AS
SELECT
    pending.host,
    pending.domain,
    hops > 0 AS is_target,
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
        '-' || if(has_crashed, 's', '') || if(is_loop, 'c', '') || if(is_sitemap, 'm', '')
            || if(was_node AND NOT needs_answer, 'n', '')
            || if(
                getvariable('takes_shortcuts') AND hops = 0 AND NOT is_sitemap
                    AND tried.url IS NULL AND asked_again.url IS NULL,
                'p',
                ''
            ),
        'f' || former_ways.way,
        'p' || urgency,
        'k' || pending.check_kind,
        'w' || not_before,
        if(is_loop OR is_refetched OR is_sitemap OR needs_answer, NULL, conditions)
    ) AS line,
    if(is_deferred, 'infinity'::DOUBLE, greatest(origins.deferred_at, troubled_hosts.deferred_at))
        AS deferred_at
FROM pending
LEFT JOIN (
    SELECT
        url,
        max(attempts) AS attempts,
        max(failed_at) AS failed_at,
        bool_or(parks = 'page') AS is_deferred,
        bool_or(detail = 'parser_failure') AS has_crashed
    FROM setbacks
    ANTI JOIN stored.reopened ON reopened.url = setbacks.url
        AND setbacks.round_number <= reopened.round_number
        AND (reopened.round_number > 0 OR stored_at <= reopened.fetched_at)
    WHERE robots_for IS NULL
    GROUP BY url
) AS tried USING (url)
LEFT JOIN (
    SELECT
        redirect_url AS url,
        max(
            in_the_past(round_number, fetched_at) + least(retry_after, getvariable('max_retry_after'))
        ) AS not_before
    FROM stored.pages
    WHERE retry_after IS NOT NULL
    GROUP BY redirect_url
    HAVING not_before > getvariable('now')
) USING (url)
LEFT JOIN (
    SELECT url, bool_or(reason = 'cookie_loop') AS is_loop, bool_or(reason = 'refetch') AS is_refetched
    FROM stored.reopened
    WHERE reason IN ('cookie_loop', 'refetch', 'shortcut')
    GROUP BY url
) AS asked_again USING (url)
LEFT JOIN priorities USING (url)
LEFT JOIN (SELECT url, links FROM stored.due_checks) AS due_checks USING (url)
LEFT JOIN (SELECT url, score FROM stored.reached WHERE is_chosen AND depth > 0) AS reach USING (url)
LEFT JOIN (
    SELECT
        url,
        true AS was_node,
        if(
            -- A 304 would leave the positions of its links unknown.
            is_complete AND outcome = 'ok'
                AND NOT (getvariable('tells_positions') AND detail = 'html' AND content_links IS NULL),
            concat_ws(' ', 'e' || url_encode(etag), 'm' || url_encode(last_modified)),
            NULL
        ) AS conditions
    FROM stored.previous
    WHERE outcome IN ('ok', 'redirect')
) USING (url)
LEFT JOIN former_ways USING (url)
LEFT JOIN robots_retries AS origins ON origins.origin = web.origin_of(url)
LEFT JOIN troubled_hosts ON troubled_hosts.host = pending.host;

-- A long queue would prolong the crawl if it began only at the end, so it is tried now and then.
UPDATE fetches SET deferred_at = NULL
WHERE deferred_at < getvariable('now') - getvariable('long_queue_rest')
    AND host IN (
        SELECT host FROM fetches WHERE deferred_at IS NOT NULL
        GROUP BY host HAVING count(*) >= getvariable('long_queue')
    );

SET VARIABLE is_last_call = (SELECT bool_and(deferred_at IS NOT NULL) FROM fetches);
CREATE TEMP VIEW dealt AS FROM fetches WHERE deferred_at IS NULL OR getvariable('is_last_call');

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
