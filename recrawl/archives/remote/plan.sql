-- Chooses the records that one round fetches, and divides them into extracts.
-- Variables: has_list, presumes, and capture, which says which capture of a URL counts.
-- reads: answers, led_to, old_plan, planned, queries, seen
-- makes: plan

CREATE TEMP VIEW matches AS
SELECT DISTINCT *, md5(concat_ws(' ', source, url, timestamp, file, "offset")) AS id
FROM (SELECT source, query, unnest(entry) FROM answers SEMI JOIN queries USING (query) WHERE entry NOT NULL);

CREATE TEMP TABLE unfetched AS FROM matches ANTI JOIN planned USING (id);

-- Another spelling of a listed URL is wanted only if that has no capture of its own. Without a list,
-- an image or the like is wanted only once a page has linked to it.
CREATE TEMP TABLE wanted AS
SELECT DISTINCT * EXCLUDE (query), regexp_full_match(status, '5..|408|429|206') AS is_failure
FROM unfetched
WHERE if(
    getvariable('has_list'),
    url = query OR getvariable('presumes') AND query NOT IN (
        SELECT url FROM unfetched WHERE url = query UNION ALL SELECT url FROM seen WHERE is_sound
    ),
    NOT regexp_matches(mime, '(?i)^(image|font|audio|video)/|css|script|font|pdf|zip|office')
        OR status LIKE '3%' OR url IN (FROM led_to)
);

-- A crawl of Common Crawl has hardly more than one capture of a URL. A CDX server may have thousands,
-- so the next is fetched only if those before it were of no use.
CREATE TEMP TABLE chosen AS
FROM wanted
QUALIFY file <> '' OR (
    row_number() OVER (
        PARTITION BY source, url
        ORDER BY is_failure, try_cast(timestamp AS BIGINT) * if(getvariable('capture') = 'latest', -1, 1), status
    ) = 1
    AND url NOT IN (SELECT url FROM seen WHERE is_sound)
    AND NOT (is_failure AND url IN (SELECT url FROM seen))
);

-- An extract stays for as long as all its records are wanted, so a longer list fetches only what is new.
CREATE TEMP TABLE kept AS
SELECT id, extract FROM old_plan
WHERE extract NOT IN (SELECT extract FROM old_plan ANTI JOIN chosen USING (id));

-- An extract takes some minutes at most, which is what a kill costs.
CREATE TEMP TABLE plan AS
WITH numbered AS (
    SELECT
        id,
        source,
        (row_number() OVER (PARTITION BY source ORDER BY file, "offset", url) - 1)
            // least(greatest(count(*) OVER () // 16, 20), if(file = '', 100, 1000)) AS number
    FROM chosen ANTI JOIN kept USING (id)
)
FROM chosen JOIN (
    FROM kept
    UNION ALL
    SELECT id, 'extract-' || hex(bit_xor(md5_number(id)) OVER (PARTITION BY source, number)) FROM numbered
) USING (id);
