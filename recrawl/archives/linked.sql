-- Adds to `linked` what the pages in the view `some_readings` link to. Runs after unlisted.sql.
-- Variables: first and stop, between which the places of those readings lie.

-- DuckDB cannot foresee how many links there are, and might build its hash table from them.
SET disabled_optimizers = 'join_order,build_side_probe_side';

INSERT INTO linked
SELECT DISTINCT url, via
FROM (
    SELECT unnest(links) AS url, via
    FROM some_readings
    JOIN (FROM linking WHERE source >= getvariable('first') AND source < getvariable('stop'))
        ON source = place
)
SEMI JOIN others USING (url);

RESET disabled_optimizers;
