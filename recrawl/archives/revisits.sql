-- Finds the original of each revisit. Variables: since, until, and gone, which has the keys of the
-- files that are gone. It leaves in the table `pairs` those whose originals must be read again.
-- reads: found, sources, readings
-- makes: pairs, sources

CREATE TEMP VIEW revisits AS FROM readings WHERE is_revisit;

CREATE TEMP VIEW originals AS
FROM readings WHERE url IS NOT NULL AND is_revisit IS NULL AND status IS NOT NULL;

-- The ways to name an original, the best first. A body at the same URL need not be read again.
CREATE TEMP MACRO names_of(record_id, url, date, own_url, digest) AS [
    md5_number('body ' || digest || ' ' || own_url),
    md5_number('id ' || record_id),
    md5_number('date ' || url || ' ' || floor(date)::BIGINT),
    md5_number('body ' || digest)
];

CREATE TEMP TABLE sought AS
FROM (
    SELECT
        place,
        unnest(names_of(refers_to, coalesce(refers_to_url, url), refers_to_date, url, digest)) AS name,
        unnest([1, 2, 3, 4]) AS preference
    FROM revisits
)
WHERE name IS NOT NULL;

CREATE TEMP TABLE offered AS
SELECT name, place AS original
FROM (
    SELECT
        unnest(names_of(record_id, url, fetched_at, url, digest)) AS name,
        place, fetched_at, fingerprint IS NULL AS is_flawed, web.rough_hash(record_id, warc_file) AS tie_break
    FROM originals
)
SEMI JOIN sought USING (name)
QUALIFY row_number() OVER (PARTITION BY name ORDER BY is_flawed, fetched_at DESC, tie_break) = 1;

CREATE TEMP TABLE matches AS
SELECT place, arg_min(original, preference) AS original FROM sought JOIN offered USING (name)
GROUP BY place;

-- A 304 need not name its original. It is then the last page that its URL has served.
INSERT INTO matches
SELECT revisit.place, served.original
FROM (
    SELECT place, coalesce(refers_to_url, url) AS url, fetched_at
    FROM revisits ANTI JOIN matches USING (place)
    WHERE digest IS NULL
) AS revisit
ASOF JOIN (
    SELECT url, fetched_at, arg_min(coalesce(original, place), tie_break) AS original
    FROM found LEFT JOIN matches USING (place)
    WHERE outcome = 'ok' AND NOT answers_post AND (original IS NOT NULL OR NOT is_revisit)
    GROUP BY ALL
) AS served ON served.url = revisit.url AND served.fetched_at <= revisit.fetched_at;

CREATE TEMP TABLE pairs AS
SELECT
    revisit.place, revisit.file, revisit.number, revisit.url, revisit.fetched_at, revisit.head,
    revisit.lacks_body,
    original.place AS original,
    original.file AS original_file,
    original.file IN (SELECT unnest(split(getvariable('gone'), ' '))) AS is_gone,
    coalesce(original.member, '') AS member,
    coalesce(original."offset", 0) AS "offset",
    original.record_id,
    original.detail = 'parser_failure' AS has_crashed,
    revisit.url = original.url AND (
        (revisit.lacks_body AND revisit.head IS NULL)
        OR (revisit.outcome = 'ok' AND revisit.head_key = original.head_key)
    ) IS TRUE AS is_same_page
FROM matches
JOIN revisits AS revisit USING (place)
JOIN originals AS original ON original.place = matches.original;

INSERT INTO sources SELECT place, original FROM pairs WHERE is_same_page;

-- Under another URL or other headers the same body gives another row, so it must be read again.
DELETE FROM pairs
WHERE is_same_page OR lacks_body IS NULL
    OR fetched_at < getvariable('since') OR fetched_at >= getvariable('until');
