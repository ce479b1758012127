-- A host's registered domain. Python is slow, so this takes the same shortcut as `domain_of` does in
-- web/domains.py. Variable: ends_of_rules, which has the last two labels of each public suffix.
-- makes: registered

CREATE OR REPLACE TEMP TABLE ends_of_rules AS SELECT unnest(split(getvariable('ends_of_rules'), ' '));

CREATE OR REPLACE TEMP MACRO last_two_labels(host) AS split_part(host, '.', -2) || '.' || split_part(host, '.', -1);

CREATE OR REPLACE TEMP MACRO registered(host) AS CASE
    WHEN NOT regexp_matches(host, '(^|\.)[a-z0-9_]+(-[a-z0-9_]+)*\.[a-z]+$')
        OR last_two_labels(host) IN (FROM ends_of_rules)
        OR '*.' || split_part(host, '.', -1) IN (FROM ends_of_rules) THEN domain_of(host)
    ELSE last_two_labels(host)
END;
