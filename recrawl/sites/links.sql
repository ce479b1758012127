-- Counts the links from the pages in the view `slice` by the units of their two ends. Variables: the
-- settings identity, links and cited_by, and first_id, for the units that are only linked to.
-- reads: bare, end_stems, folder_of, lost_domains, new_units, placed, routes, slice, sources, stem, stem_units,
-- reads: unit_links_of, unwrapped
-- makes: cited_units, new_unit_links

CREATE TEMP TABLE own_sources AS
FROM sources SEMI JOIN (SELECT web.long_hash(url)::UUID AS hash, is_previous FROM slice) USING (hash, is_previous);

-- Most links stay within their origin, which is quickest to see before they are unnested.
CREATE TEMP VIEW outward AS
SELECT page, source, unnest(list_filter(links, lambda it: NOT starts_with(it, origin))) AS link
FROM (
    SELECT id::UINTEGER AS page, unit::UINTEGER AS source, links, if(is_plain, web.origin_of(url) || '/', ' ') AS origin
    FROM slice
    JOIN own_sources ON hash = web.long_hash(url)::UUID AND own_sources.is_previous = slice.is_previous
);

CREATE TEMP TABLE leads AS
SELECT page, source, unit::UINTEGER AS unit, if(unit IS NULL, stem, NULL) AS stem
FROM (
    SELECT page, source, coalesce(end_stems.stem, stem(link)) AS stem
    FROM (SELECT page, source, if(getvariable('identity') = 'page', unwrapped(link), link) AS link FROM outward)
    LEFT JOIN end_stems ON hash = web.hash(link)
)
LEFT JOIN (SELECT web.hash(stem) AS hash, unit FROM stem_units) ON hash = web.hash(stem);

-- By default only the names count that end as one of the crawl's does, which spares placing the rest.
CREATE TEMP MACRO ending(name) AS string_split(rtrim(string_split(name, ':')[1], '.'), '.')[-2];

CREATE TEMP TABLE other_stems AS SELECT DISTINCT stem FROM leads WHERE unit IS NULL;

CREATE TEMP TABLE new_stems AS
FROM other_stems
WHERE getvariable('cited_by') IS NOT NULL OR EXISTS (FROM stored.prefixes)
    OR coalesce(ending(stem) IN (SELECT ending(rtrim(place, '/')) FROM routes UNION SELECT ending(domain) FROM lost_domains), true);

CREATE TEMP TABLE others AS
SELECT
    found.*,
    coalesce(same.id, near.unit, whole.unit) AS known,
    getvariable('first_id') + dense_rank() OVER (ORDER BY found.host, found.prefix) AS id
FROM placed('new_stems') AS found
LEFT JOIN new_units AS same ON same.host = found.host AND same.prefix IS NOT DISTINCT FROM found.prefix
LEFT JOIN routes AS near ON near.place = bare(found.host) || folder_of(found.prefix)
LEFT JOIN routes AS whole ON whole.place = '*.' || coalesce(found.prefix, found.domain || '/')
WHERE getvariable('cited_by') IS NOT NULL OR known IS NOT NULL OR found.prefix IS NOT NULL
    OR found.domain IN (SELECT domain FROM new_units UNION ALL SELECT site FROM new_units UNION ALL FROM lost_domains);

CREATE TEMP TABLE cited_units AS
SELECT DISTINCT id, host, domain, prefix, site, 0 AS pages FROM others WHERE known IS NULL;

CREATE TEMP VIEW slice_units AS FROM new_units UNION ALL FROM cited_units;

CREATE TEMP TABLE by_page AS
SELECT page, source, target, count(*) AS links
FROM (
    SELECT page, source, unit AS target FROM leads WHERE unit <> source
    UNION ALL
    SELECT page, source, coalesce(known, id) FROM leads JOIN others USING (stem) WHERE known IS DISTINCT FROM source
)
GROUP BY ALL;

DELETE FROM by_page
USING new_units AS a, slice_units AS b
WHERE getvariable('links') = 'cross-site' AND a.id = source AND b.id = target AND a.domain = b.domain;

CREATE TEMP VIEW new_unit_links AS FROM unit_links_of('by_page', 'slice_units');
