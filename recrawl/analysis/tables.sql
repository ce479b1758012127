-- The rows of the analysis tables, from the measures' arrays. Variable: parts, of the bow-tie.

CREATE TEMP VIEW new_ranks AS
SELECT * REPLACE (getvariable('parts')[bowtie + 1] AS bowtie) FROM measured;

CREATE TEMP VIEW new_dense_groups AS FROM group_members;

CREATE TEMP VIEW new_bipartite_cores AS
SELECT *, 'centre' AS role FROM centres
UNION ALL
SELECT *, 'fan' FROM fans
ORDER BY number, role, id;
