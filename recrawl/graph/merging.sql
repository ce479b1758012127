-- Folds each redirect into the page where its chain ends.
-- reads: folds
-- makes: folds
-- only if: SELECT 1 WHERE getvariable('identity') = 'url' AND getvariable('redirects') = 'merge'

INSERT INTO folds
SELECT web.long_hash(url), web.long_hash(final_url)
FROM redirects
WHERE kind = 'http' AND ending = 'ok'
    AND url NOT IN (SELECT url FROM stored.latest WHERE check_kind IS NOT NULL);
