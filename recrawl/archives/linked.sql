-- Adds to `linked` what the pages in the view `some_readings` link to. Variables: first and stop,
-- between which the places of those readings lie.
-- reads: linked, linking, others, some_readings
-- makes: linked

INSERT INTO linked
SELECT DISTINCT url, via
FROM (
    SELECT unnest(links) AS url, via
    FROM some_readings
    JOIN (FROM linking WHERE source >= getvariable('first') AND source < getvariable('stop'))
        ON source = place
)
SEMI JOIN others USING (url);
