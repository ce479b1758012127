-- Kleinberg's base set: the roots, the pages that they link to, and those that link to them.
-- Variables: roots, in_links, seed.

CREATE OR REPLACE TEMP TABLE roots AS SELECT unnest(getvariable('roots')::BIGINT[]) AS id;

CREATE OR REPLACE TEMP TABLE base AS
FROM roots
UNION
SELECT target FROM edges SEMI JOIN roots ON id = source
UNION
SELECT source
FROM edges SEMI JOIN roots ON id = target
QUALIFY getvariable('in_links') IS NULL
    OR row_number() OVER (PARTITION BY target ORDER BY hash(source, getvariable('seed')))
        <= getvariable('in_links');

CREATE OR REPLACE TEMP VIEW base_edges AS
FROM edges WHERE source IN (FROM base) AND target IN (FROM base);
