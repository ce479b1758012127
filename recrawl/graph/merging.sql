-- Folds each redirect into the page where its chain ends.
-- reads: folds
-- makes: folds
-- only if: SELECT 1 WHERE getvariable('identity') = 'url' AND getvariable('redirects') = 'merge'

INSERT INTO folds
SELECT md5_number(url), hash(url), web.second_hash(url), md5_number(final_url)
FROM redirects
WHERE kind = 'http' AND ending = 'ok'
    AND url NOT IN (SELECT url FROM stored.latest WHERE check_kind IS NOT NULL);
