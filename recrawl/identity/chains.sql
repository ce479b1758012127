-- Follows each redirect, of whatever sort, to where it ends. The made-up URLs are followed too.
-- reads: answers, is_home, key_of, rest_of, site_of
-- makes: moves, chains, served, made_up, jumps

-- A move that no server has told of counts only once its target has been asked for.
CREATE TEMP TABLE moves AS
SELECT
    url,
    if(how = 'script' AND excerpt.scripts IS NULL, 'frame', how) AS how,
    target,
    on_list,
    is_start,
    is_own,
    check_kind,
    detail = 'presumed_redirect' AS is_presumed,
    if(target_key IS NULL, false, rest_of(key) <> rest_of(target_key)) AS changes_path,
    if(changes_path, NOT is_home(key), false) AS leaves_deep_url
FROM (
    FROM answers WHERE how IN ('redirect', 'refresh') AND (is_own OR check_kind = 'made_up')
    UNION ALL
    FROM (FROM answers WHERE how IN ('script', 'https_twin', 'unpunctuated') AND (is_own OR check_kind = 'made_up'))
    SEMI JOIN (SELECT url AS target FROM answers WHERE is_own OR check_kind <> 'short_link')
        USING (target)
);

-- An archive of several years may have a page from before and after its site went over to https or www.
-- They are then captures of one page. Variables: is_archive, and capture, which says which counts.
CREATE TEMP TABLE captured AS
SELECT
    url, on_list, is_start, check_kind,
    web.hash(site_of(key), web.path_of(url)) AS page,
    if(getvariable('capture') = 'latest', -1, 1) * fetched_at AS moment
FROM answers
WHERE getvariable('is_archive') AND is_own AND outcome = 'ok' AND how IS NULL;

INSERT INTO moves
SELECT url, 'other capture', first(url) OVER ranked, on_list, is_start, true, check_kind, false, false, false
FROM captured
SEMI JOIN (SELECT page FROM captured GROUP BY page HAVING count(*) > 1) USING (page)
WINDOW ranked AS (PARTITION BY page ORDER BY moment, url)
QUALIFY moment - first(moment) OVER ranked > getvariable('one_crawl');

-- Chains are walked backwards from their ends, which never enters a loop. A chain's departure is the
-- last deep URL at which it changes its path: the one that may have been dead.
CREATE TEMP TABLE chains AS
WITH RECURSIVE walk (url, end_url, changes_path, departure) AS (
    SELECT url, target, changes_path, if(leaves_deep_url, url, NULL)
    FROM moves
    ANTI JOIN (SELECT url AS target FROM moves) USING (target)
    UNION ALL
    SELECT
        moves.url,
        end_url,
        moves.changes_path OR walk.changes_path,
        coalesce(departure, if(leaves_deep_url, moves.url, NULL))
    FROM moves
    JOIN walk ON moves.target = walk.url
)
FROM walk;

-- The crawl's own URLs that answered with something other than a redirect.
CREATE TEMP TABLE stubs AS SELECT url FROM moves WHERE how IN ('refresh', 'script', 'frame', 'other capture');
CREATE TEMP VIEW served AS FROM answers ANTI JOIN stubs USING (url) WHERE outcome = 'ok' AND is_own;

-- How each origin answers a URL that cannot exist: with an error, with a page, or by sending it away.
CREATE TEMP TABLE made_up AS
SELECT
    web.origin_of(asked.url) AS origin,
    asked.host AS asked_host,
    departure IS NOT NULL AS is_sent_away,
    answers.*
FROM (SELECT url, host FROM answers WHERE check_kind = 'made_up' AND web.is_made_up(url)) AS asked
LEFT JOIN chains USING (url)
JOIN answers ON answers.url = coalesce(end_url, asked.url)
-- A refusal says nothing of the URL, since it may be meant for the crawler.
WHERE outcome = 'ok' OR (status BETWEEN 400 AND 499 AND status NOT IN (401, 403, 407, 408, 429, 451));

-- The URLs that are sent to another path, each with the page that it gets there, if any.
CREATE TEMP TABLE jumps AS
SELECT
    source.*,
    departure,
    end_url,
    key_of(end_url) AS end_key,
    page,
    made_up.origin IS NOT NULL OR web.origin_of(coalesce(departure, source.url)) IN (FROM stored.honest)
        AS is_checked,
    if(made_up.is_sent_away, made_up.key, NULL) AS made_up_end_key,
    page.title = made_up.title AND page.distinct_links = made_up.distinct_links AS looks_made_up
FROM (FROM chains WHERE changes_path) AS chain
JOIN (SELECT url, key, domain FROM answers WHERE is_own) AS source USING (url)
LEFT JOIN (
    SELECT
        url, host, domain, title, size, spaces, word_sum, distinct_links, password_fields, excerpt, says_missing
    FROM answers
    SEMI JOIN (FROM chains WHERE changes_path) ON end_url = answers.url
    WHERE outcome = 'ok'
) AS page ON page.url = end_url
LEFT JOIN (SELECT origin, is_sent_away, key, title, distinct_links FROM made_up) AS made_up
    ON made_up.origin = web.origin_of(coalesce(departure, source.url));
