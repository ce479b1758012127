-- What the lanes may ask for to see whether we are online, and whether we are banned: origins that have
-- answered, and pages that have been served.
-- reads: excluded_among, is_excluded, queues, readings
-- makes: witnesses, witness_pages, serving, served

CREATE TEMP VIEW answers AS
SELECT origin, host, domain, fetched_at FROM readings WHERE status IS NOT NULL
UNION ALL
SELECT robots_for, host, domain, failed_at
FROM stored.setbacks
WHERE status IS NOT NULL AND url = robots_for || '/robots.txt';

CREATE TEMP VIEW good_pages AS
FROM (
    SELECT
        url, host, domain, title, fingerprint, etag, fetched_at,
        coalesce(reused = 'recent', false) AS old, false AS is_refetched
    FROM stored.settled
    WHERE detail = 'html' AND latest_outcome = 'ok' AND check_kind IS NULL AND redirect_url IS NULL
    UNION ALL
    -- Reopened pages count too, since after a --refetch of all pages no witness would be left.
    SELECT url, host, domain, title, fingerprint, etag, fetched_at, false, true
    FROM stored.pages
    SEMI JOIN (FROM stored.reopened WHERE reason IN ('refetch', 'warc')) USING (url, fetched_at)
    ANTI JOIN stored.current USING (url)
    WHERE detail = 'html' AND check_kind IS NULL AND redirect_url IS NULL
    UNION ALL
    SELECT url, host, domain, title, fingerprint, etag, fetched_at, true, false
    FROM stored.previous
    ANTI JOIN stored.latest USING (url)
    WHERE detail = 'html' AND check_kind IS NULL AND redirect_url IS NULL
)
WHERE NOT is_excluded(url);

-- A page is picked by its hash and then looked up, since DuckDB cannot spill a group's text. The
-- latest is the likeliest to be there still, and two at random stand by.
CREATE TEMP TABLE serving AS
SELECT
    host,
    domain,
    old,
    arg_max(web.hash(url), fetched_at) AS pick,
    min(web.hash(url)) AS second_pick,
    max(web.hash(url)) AS third_pick,
    max(fetched_at) AS fetched_at
FROM good_pages
GROUP BY ALL;

-- A domain's witnesses go to the lane that has that domain. The other domains are spread evenly.
CREATE TEMP TABLE domain_lanes AS SELECT DISTINCT domain, lane FROM queues;

CREATE TEMP MACRO latest_of(candidates, most) AS TABLE
FROM query_table(candidates)
LEFT JOIN domain_lanes USING (domain)
QUALIFY row_number() OVER (PARTITION BY lane ORDER BY old, fetched_at DESC, domain)
    <= most * if(lane IS NULL, getvariable('lanes'), 1);

CREATE TEMP VIEW answering_domains AS
SELECT domain, origin, fetched_at, false AS old
FROM answers ANTI JOIN excluded_among('answers') USING (host)
QUALIFY row_number() OVER (PARTITION BY domain ORDER BY fetched_at DESC) = 1;

CREATE TEMP VIEW serving_domains AS
FROM serving ANTI JOIN excluded_among('serving') USING (host)
QUALIFY row_number() OVER (PARTITION BY domain ORDER BY old, fetched_at DESC) = 1;

CREATE TEMP TABLE chosen_witnesses AS
SELECT
    * REPLACE (
        coalesce(
            lane,
            (dense_rank() OVER (PARTITION BY lane ORDER BY domain) - 1)
                % (SELECT max(lane) + 1 FROM queues)
        ) AS lane
    )
FROM (FROM latest_of('answering_domains', 6) UNION ALL BY NAME FROM latest_of('serving_domains', 4));

CREATE TEMP VIEW witnesses AS SELECT origin, lane FROM chosen_witnesses WHERE origin IS NOT NULL;

-- A site or two may well have closed or moved since the previous crawl.
CREATE TEMP TABLE lane_picks AS
SELECT DISTINCT lane, unnest([pick, second_pick, third_pick]) AS pick
FROM (
    FROM chosen_witnesses
    WHERE pick IS NOT NULL
    QUALIFY NOT old OR count_if(old) OVER (PARTITION BY lane) = greatest(count(*) OVER (PARTITION BY lane), 3)
);

CREATE TEMP TABLE picks AS
SELECT pick FROM serving SEMI JOIN queues USING (host) WHERE NOT old
UNION ALL
SELECT pick FROM lane_picks;

CREATE TEMP TABLE served AS
SELECT host, url, title, fingerprint, etag, old, fetched_at, is_refetched, web.hash(url) AS pick
FROM good_pages
SEMI JOIN picks ON pick = web.hash(url);

CREATE TEMP VIEW witness_pages AS
SELECT lane, url, title, fingerprint, etag, old OR is_refetched OR fetched_at < getvariable('now') - 3600
FROM lane_picks JOIN served USING (pick)
ORDER BY fetched_at, url;
