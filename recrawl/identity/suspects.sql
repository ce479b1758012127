-- Draws the findings together into the table `verdicts`.
-- reads: answers, chains, findings, moves, served, verdicts, false_urls, new_suspects
-- makes: verdicts, false_urls, new_suspects
-- only if: FROM findings

-- What leads to a false page, or to a URL that is sent to one, is as false as that.
CREATE TEMP MACRO with_sources(found) AS TABLE
WITH RECURSIVE walk AS (
    SELECT *, 0 AS distance FROM query_table(found)
    UNION ALL
    SELECT walk.* REPLACE (moves.url AS url, distance + 1 AS distance)
    FROM moves
    JOIN walk ON moves.target = walk.url
    WHERE kind <> 'needs_script'
)
SELECT url, kind, if(distance = 0, '', 'leads to a URL that ') || evidence AS evidence, rank, blames_end
FROM walk
QUALIFY row_number() OVER (PARTITION BY url ORDER BY rank, distance, walk.evidence) = 1;

CREATE TEMP TABLE spread AS FROM with_sources('findings');

-- The page where false URLs end is real if it is listed, or if a sound URL leads to it too.
CREATE TEMP TABLE blamed AS
SELECT end_url AS url, kind, 'is where only false URLs end' AS evidence, rank, false AS blames_end
FROM (FROM spread WHERE blames_end)
JOIN chains USING (url)
ANTI JOIN (FROM spread WHERE kind <> 'needs_script') AS known ON known.url = end_url
ANTI JOIN (
    SELECT end_url
    FROM chains
    SEMI JOIN (FROM moves WHERE is_start) USING (url)
    ANTI JOIN spread USING (url)
) USING (end_url)
SEMI JOIN (FROM served WHERE NOT is_start) AS page ON page.url = end_url
QUALIFY row_number() OVER (PARTITION BY end_url ORDER BY rank, kind) = 1;

INSERT INTO verdicts
SELECT url, kind, evidence, list_contains(string_split(coalesce(getvariable('drop'), ''), ','), kind)
FROM (
    FROM spread ANTI JOIN blamed USING (url)
    UNION ALL
    FROM with_sources('blamed') ANTI JOIN (FROM spread WHERE kind <> 'needs_script') USING (url)
)
SEMI JOIN (FROM answers WHERE is_own) USING (url);
