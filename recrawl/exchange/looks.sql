-- Where the nodes of an export lie on the map, from the view `findings`.
-- reads: findings
-- makes: looks

-- The nodes of one site fill its circle in a spiral, by falling PageRank.
CREATE TEMP VIEW looks AS
WITH spiral AS (
    SELECT
        node.id,
        site.* EXCLUDE (id),
        coalesce(node.pagerank / nullif(total, 0), 1) AS share,
        radius * sqrt(least(greatest(sum(share) OVER ranked - share, 0), 1)) AS distance,
        pi() * (3 - sqrt(5)) * row_number() OVER ranked AS angle
    FROM (SELECT *, sum(pagerank) OVER (PARTITION BY site) AS total FROM findings) AS node
    JOIN stored.communities AS site ON site.id = node.site
    WINDOW ranked AS (PARTITION BY site.id ORDER BY node.pagerank DESC, node.id ROWS UNBOUNDED PRECEDING)
)
SELECT
    id,
    round(x + distance * cos(angle), 3) AS x,
    round(-y + distance * sin(angle), 3) AS y,  -- In Gephi, y grows upwards.
    round(greatest(radius * sqrt(share), 0.1), 3) AS size,
    colour
FROM spiral;
