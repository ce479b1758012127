-- The rows of sites.file. Variables: file, which has them as JSON, and names, of its columns.
-- reads: key_of_prefix
-- makes: conflicts, given_prefixes

CREATE TEMP TABLE given AS
SELECT key_of_prefix(url) AS prefix, *
FROM read_ndjson(
    getvariable('file'),
    columns = {line: BIGINT, entry: TEXT, url: TEXT, site: TEXT, cells: 'TEXT[]'},
    hive_partitioning = false
);

-- A site with several prefixes needs its values in only one of their rows.
CREATE TEMP VIEW given_cells AS
SELECT site, line, unnest(range(1, len(cells) + 1)) AS place, nullif(unnest(cells), '') AS cell FROM given;

CREATE TEMP VIEW conflicts AS
FROM (
    SELECT format('lines {} and {} give the prefix {} to two sites.', arg_min(line, site), arg_max(line, site), min(entry))
    FROM given
    GROUP BY prefix
    HAVING min(site) < max(site)
    UNION ALL
    SELECT format(
        'lines {} and {} give the site {} two values for {}.',
        arg_min(line, cell), arg_max(line, cell), site, getvariable('names')[place]
    )
    FROM given_cells
    GROUP BY site, place
    HAVING min(cell) < max(cell)
)
ORDER BY 1
LIMIT 1;

CREATE TEMP TABLE given_prefixes AS
FROM (SELECT prefix, min(entry) AS entry, min(site) AS site FROM given GROUP BY prefix)
LEFT JOIN (
    SELECT site, list(cell ORDER BY place) AS cells
    FROM (SELECT site, place, min(cell) AS cell FROM given_cells GROUP BY ALL)
    GROUP BY site
) USING (site);
