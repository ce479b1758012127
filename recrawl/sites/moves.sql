-- Finds the sites that have moved as a whole.
-- reads: bare, ends, folder_of, is_home, key_of_prefix, known_prefixes, moves, prefix_in, stem_of_url, with_places
-- makes: moves, known_prefixes
-- only if: FROM ends

CREATE TEMP MACRO page_key(address) AS key_of_prefix('http://' || stem_of_url(address) || '/');

CREATE TEMP VIEW asked AS FROM ends SEMI JOIN stored.latest USING (url);
CREATE TEMP TABLE arrivals AS SELECT end_url AS url, url AS start_url, place AS start FROM with_places('asked');

CREATE TEMP TABLE leaving AS
SELECT start_url AS url, url AS end_url, start AS place FROM with_places('arrivals') AS arrival WHERE start <> arrival.place;

CREATE TEMP VIEW staying AS
FROM (SELECT url FROM nodes WHERE bare(host) IN (SELECT split_part(place, '/', 1) FROM leaving))
ANTI JOIN ends USING (url);

-- A column of its own for each key, since DuckDB would plan the macro anew wherever its alias stands.
CREATE TEMP VIEW away AS
SELECT *, page_key(end_url) AS end_key, page_key(url)[strlen(place) + 1:] AS rest
FROM leaving ANTI JOIN with_places('staying') USING (place);

-- A place has moved if it has no page left, if all its URLs that lead away lead to one host, and if
-- its home page is among them, or a URL that keeps its path. A blog that is sent to its platform's home
-- page has not moved.
INSERT INTO moves
SELECT place, unnest(arg_min({node: node, new_place: new_place}, (strlen(new_place), new_place, node)) FILTER (new_place IS NOT NULL))
FROM (
    SELECT
        place,
        end_url,
        nodes.id AS node,
        if(node IS NOT NULL AND ends_with(end_key, '/' || rest), end_key[:strlen(end_key) - strlen(rest)], NULL) AS start,
        split_part(start, '/', 1) || '/' AS home,
        CASE
            WHEN is_home(rtrim(start, '/')) THEN if(ends_with('.' || split_part(place, '/', 1) || '/', '.' || home), NULL, home)
            WHEN rest = '' OR folder_of(place) <> '/' THEN start
        END AS new_place
    FROM away LEFT JOIN nodes ON nodes.url = end_url
)
GROUP BY place
HAVING count(new_place) > 0 AND count(DISTINCT bare(web.host_of(end_url))) = 1;

-- A site of the user's keeps its name in its new place, unless that is another's.
INSERT INTO known_prefixes
SELECT new_place, min(site)
FROM (SELECT new_place, prefix_in('stored.prefixes', 'http://' || place) AS prefix FROM moves)
JOIN stored.prefixes USING (prefix)
WHERE prefix_in('stored.prefixes', 'http://' || new_place) IS NULL
GROUP BY new_place
HAVING min(site) = max(site);
