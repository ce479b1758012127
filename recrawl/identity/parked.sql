-- Finds the hosts that serve nothing but a parking page or a placeholder.
-- reads: answers, findings, is_blank, is_home, jumps, likeness, made_up, names_domain, stock_signs, stem_of, says,
-- reads: served, words_apart
-- makes: findings
-- only if: SELECT url FROM stock_signs UNION ALL SELECT url FROM made_up WHERE outcome = 'ok'

-- Advertisements change with each request, in their words but not in their number or their frame.
CREATE TEMP MACRO is_advertising(a, b) AS
    abs(a.distinct_links - b.distinct_links) <= getvariable('nearly_equal')
    AND abs(a.size - b.size) <= 50 + a.size / 10
    AND words_apart(a, b) <= getvariable('advertised_words');

-- A parking service shows one page on many domains, and fills in the name of each.
CREATE TEMP TABLE shared_pages AS
WITH
    named_in_links AS (
        SELECT url FROM stored.known_checks
        WHERE check_kind = 'made_up' AND contains(list_aggregate(links, 'string_agg'), '=' || domain)
    ),
    named AS MATERIALIZED (
        SELECT *, lower(coalesce(title, '')).replace(host, '').replace(domain, '') AS heading
        FROM made_up
        WHERE outcome = 'ok' AND excerpt.length <= getvariable('template_text')
            AND NOT (is_blank(made_up) AND distinct_links = 1)  -- It may frame a real site.
            AND (names_domain(made_up, domain) OR url IN (FROM named_in_links))
            AND NOT says(made_up, 'not_found')
    ),
    -- A few pages of each heading and size stand for all, so the work grows only with their number.
    models AS (
        SELECT *, unnest([size // 200 - 1, size // 200, size // 200 + 1]) AS near_size
        FROM (
            FROM named
            QUALIFY row_number() OVER (
                PARTITION BY heading, distinct_links, size // 200 ORDER BY md5_number(url)
            ) <= getvariable('models')
        )
    )
SELECT url, if(count(DISTINCT domain) FILTER (is_same) >= getvariable('other_domains'), 0, avg(words))
    AS words_from_others
FROM (
    SELECT
        page.url,
        model.domain,
        likeness(page, model, echoes := 2) = 'same' AS is_same,
        words_apart(page, model) AS words
    FROM named AS page
    JOIN models AS model ON model.heading = page.heading AND near_size = page.size // 200
    WHERE model.domain <> page.domain AND (is_same OR is_advertising(page, model))
)
GROUP BY url
HAVING count(DISTINCT domain) >= getvariable('other_domains');

-- For each host, the answer that is most likely a parking page.
CREATE TEMP TABLE parking_pages AS
SELECT answers.*, sign, kind, words_from_others, url IN (SELECT url FROM made_up) AS is_for_any_url
FROM answers
JOIN (FROM stock_signs UNION ALL BY NAME FROM shared_pages) USING (url)
QUALIFY row_number() OVER (PARTITION BY host ORDER BY NOT is_for_any_url, kind, sign, strlen(url), url) = 1;

-- Every page of the host must be that one, though its advertisements may change. Unless a made-up URL
-- gets it too, words need more to go on.
INSERT INTO findings
SELECT
    url,
    coalesce(kind, 'parked'),
    'is on a host that shows nothing but ' || coalesce(sign, 'a page that other domains show too'),
    1,
    false
FROM (
    SELECT
        page.url,
        page.key,
        host,
        parking.sign,
        parking.kind,
        is_for_any_url,
        is_home(page.key) AS is_home,
        names_domain(page, page.domain) AS is_named,
        likeness(page, parking, echoes := 2) = 'same' AS is_same,
        page.title IS NOT DISTINCT FROM parking.title AS has_its_title,
        coalesce(
            own.sign IS NOT NULL OR CASE
                WHEN parking.sign IS NOT NULL THEN is_same OR (is_for_any_url AND has_its_title)
                -- A site of one page differs far more from other such sites than from itself.
                WHEN words_from_others > getvariable('own_words') * coalesce(words_apart(page, parking), 0)
                    THEN false
                ELSE is_same OR (has_its_title AND is_advertising(page, parking))
            END,
            false
        ) AS is_like_it
    FROM served AS page
    JOIN parking_pages AS parking USING (host)
    LEFT JOIN stock_signs AS own ON own.url = page.url
    WHERE page.size IS NOT NULL OR page.lacks_sketch
)
WINDOW of_host AS (PARTITION BY host)
QUALIFY bool_and(is_like_it) OVER of_host AND CASE
    WHEN sign IS NULL THEN bool_or(is_home) OVER of_host
    WHEN is_for_any_url OR sign LIKE '%script' THEN true
    WHEN kind = 'placeholder' THEN bool_or(is_home OR url IN (SELECT end_url FROM jumps WHERE is_home(jumps.key))) OVER of_host
    ELSE bool_or(is_home AND is_named) OVER of_host
        OR count(DISTINCT stem_of(key)) OVER of_host >= getvariable('crowd')
END;
