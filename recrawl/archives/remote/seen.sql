-- Adds what the captures in the view `some_readings` have shown: which URLs have a sound one, and where
-- they lead. Variables: has_list, since and until.
-- reads: answers, is_passing_failure, led_to, seen, some_readings
-- makes: led_to, seen

INSERT INTO seen
SELECT
    url,
    NOT is_passing_failure(url, outcome, detail, status, redirect_url) AND lacks_body IS NOT TRUE
        AND fetched_at >= getvariable('since') AND fetched_at < getvariable('until')
FROM some_readings WHERE url IS NOT NULL;

INSERT INTO led_to
SELECT redirect_url FROM some_readings WHERE redirect_url IS NOT NULL
UNION
FROM (SELECT unnest(links) AS url FROM some_readings WHERE NOT getvariable('has_list'))
SEMI JOIN (SELECT entry.url FROM answers) USING (url);
