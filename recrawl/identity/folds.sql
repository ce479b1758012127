-- The URLs that stand for another in the network. Variables: the settings identity and redirects.
-- makes: folds

CREATE TEMP VIEW folds AS
SELECT url, final_url FROM redirects
WHERE getvariable('identity') = 'url' AND getvariable('redirects') = 'merge'
    AND kind = 'http' AND ending = 'ok'
UNION ALL
SELECT url, page_url FROM stored.all_aliases;
