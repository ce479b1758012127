-- Turns an edge list of canonical URLs or of names into IDs. Runs after importing.sql.
-- Variable: renumber, true if no node file gave the IDs.

CREATE OR REPLACE TEMP TABLE named AS
SELECT * REPLACE (if(getvariable('renumber'), row_number() OVER () - 1, id)::INTEGER AS id)
FROM (FROM named ORDER BY key, url);

CREATE TEMP TABLE ids AS
SELECT hash, if(count(*) = 1, min(id), NULL) AS id FROM named GROUP BY hash;

CREATE OR REPLACE TEMP TABLE pairs AS
SELECT a.id AS source, b.id AS target
FROM given_edges
JOIN ids AS a ON a.hash = md5_number(given_edges.source)
JOIN ids AS b ON b.hash = md5_number(given_edges.target);

CREATE OR REPLACE TEMP VIEW unknown_ends AS
SELECT 'must have just one ID for ' || min(url) || ', which an edge has' AS problem
FROM (SELECT unnest([source, target]) AS url FROM given_edges)
ANTI JOIN (FROM ids WHERE id IS NOT NULL) ON hash = md5_number(url);
