-- Scales a sample's results up to the list.
-- makes: sample_outcomes, totals, bounds, wanted_checks

CREATE TEMP VIEW admitted AS FROM urls ANTI JOIN stored.skipped USING (url);

CREATE TEMP TABLE origins AS SELECT web.origin_of(url) AS origin, count(*) AS urls FROM admitted GROUP BY ALL;

-- The sample, and the redirect targets that it led to.
CREATE TEMP TABLE seen AS
WITH steps AS (SELECT url, redirect_url AS target FROM stored.settled WHERE redirect_url IS NOT NULL)
SELECT *, attempts::DOUBLE AS requests
FROM stored.settled SEMI JOIN stored.reachable('stored.sample', 'steps') USING (url)
WHERE NOT on_list OR url IN (SELECT url FROM stored.sample);

-- A sample is mostly the requests from which shortcuts are learnt, which the rest does not repeat.
UPDATE seen SET requests = least(1, getvariable('enough') / urls + getvariable('share_requested'))
FROM (
    SELECT web.origin_of(url) AS origin FROM seen
    WHERE getvariable('takes_shortcuts')
        AND (list_contains(getvariable('telling'), detail) OR shortcut NOT NULL)
    GROUP BY origin
    HAVING bool_and(coalesce(web.is_respelt(url, redirect_url), false))
)
JOIN origins USING (origin)
WHERE web.origin_of(url) = origin AND redirect_url NOT NULL;

CREATE TEMP VIEW sample_outcomes AS SELECT outcome, count(*) FROM seen WHERE on_list GROUP BY ALL;

SET VARIABLE urls = (SELECT count(*) FROM admitted);
SET VARIABLE scale = (SELECT getvariable('urls') / greatest(count_if(on_list), 1) FROM seen);
SET VARIABLE origins = (SELECT count(*) FROM origins);

CREATE TEMP VIEW totals AS
SELECT
    getvariable('urls'),
    sum(requests) * getvariable('scale') + getvariable('origins'),
    sum(bytes) * getvariable('scale'),
    coalesce(sum(warc_length), 0) * getvariable('scale'),
    count(*) * getvariable('scale'),
    (SELECT count(*) FROM (SELECT unnest(links) AS url FROM seen) SEMI JOIN urls USING (url))
        * getvariable('scale')
FROM seen;

-- An origin gets at most one made-up URL, and each link to a shortener is looked up.
CREATE TEMP VIEW wanted_checks AS
SELECT
    least(getvariable('origins'), count(*) FILTER (web.is_made_up(url)) * getvariable('scale'))
    + getvariable('scale') * (
        count(*) FILTER (stored.seeks_page(check_kind)) + (
            SELECT count(DISTINCT url) FROM (SELECT unnest(links) AS url FROM seen)
            WHERE regexp_matches(url, getvariable('shorteners'))
        )
    )
FROM stored.checks;

CREATE TEMP VIEW bounds AS
WITH
    overall AS (
        SELECT
            sum(requests) / count_if(on_list) AS requests,
            coalesce(sum(seconds * attempts) / nullif(sum(attempts), 0), 0) AS answer
        FROM seen
    ),
    -- A host's own figures count once the sample has enough of it.
    by_host AS (
        SELECT
            host,
            sum(requests) / count_if(on_list) AS requests,
            sum(seconds * attempts) / nullif(sum(attempts), 0) AS answer
        FROM seen
        GROUP BY host
        HAVING count_if(on_list) >= 5
    ),
    delays AS (
        SELECT host, max(crawl_delay) AS delay FROM stored.robots
        WHERE crawl_delay <= getvariable('longest_delay') GROUP BY host
    )
SELECT
    (urls * coalesce(by_host.requests, overall.requests) + 1)
        * (greatest(getvariable('delay'), delay) + coalesce(by_host.answer, overall.answer))
        AS seconds,
    'the host ' || host AS cause
FROM (SELECT host, count(*) AS urls FROM admitted GROUP BY host)
LEFT JOIN by_host USING (host)
LEFT JOIN delays USING (host)
CROSS JOIN overall
UNION ALL
SELECT sum(requests) * getvariable('scale') * getvariable('ip_delay'), 'the address ' || address
FROM seen
WHERE address IS NOT NULL
GROUP BY address
HAVING count(*) >= 5
UNION ALL
SELECT count(*) * any_value(requests) * getvariable('ip_delay'), 'the domain ' || domain
FROM admitted CROSS JOIN overall
GROUP BY domain
HAVING min(host) <> max(host)
UNION ALL
SELECT
    (getvariable('urls') * requests + getvariable('origins')) * answer / getvariable('connections'),
    'crawl.connections'
FROM overall;
