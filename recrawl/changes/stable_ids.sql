-- Hands each page's stable ID on. The previous nodes without an `id` were absent from that network too.
-- reads: key_of, later_names, new_pages, same_nodes
-- makes: stable_ids, new_absent_nodes

CREATE TEMP TABLE taken AS
SELECT id, stored.stable_id(stable_id, url) AS stable_id FROM stored.previous_nodes;

CREATE TEMP TABLE inherited AS SELECT new_id AS id, stable_id FROM same_nodes JOIN taken ON taken.id = old_id;

CREATE TEMP VIEW absent AS SELECT url, domain, stable_id FROM stored.previous_nodes WHERE id IS NULL;

CREATE TEMP TABLE newcomers AS
FROM (FROM new_pages WHERE id IS NOT NULL AND NOT is_redirect) ANTI JOIN inherited USING (id);

-- Its text is not kept, so a page that is back must have its URL, or be the only one that leads to the new one.
CREATE TEMP TABLE returning_pages AS
FROM (
    SELECT id, stable_id, hash = web.hash(url) AS has_its_url FROM newcomers JOIN absent ON key = web.hash(key_of(url))
    UNION ALL
    SELECT id, stable_id, false
    FROM absent JOIN later_names USING (url) JOIN newcomers ON hash = page AND domain_hash = web.hash(domain)
    QUALIFY count(*) OVER (PARTITION BY id) = 1
)
QUALIFY row_number() OVER (PARTITION BY id ORDER BY has_its_url DESC, stable_id) = 1;

INSERT INTO inherited
SELECT id, stable_id FROM returning_pages
QUALIFY row_number() OVER (PARTITION BY stable_id ORDER BY has_its_url DESC, id) = 1;

-- A new page may lie where another began, whose ID it must not get.
SET VARIABLE salt = (SELECT bit_xor(stable_id)::TEXT FROM taken);

CREATE TEMP TABLE fresh_ids AS
SELECT id, stored.stable_id(NULL, url) AS own, stored.stable_id(NULL, url || ' ' || getvariable('salt')) AS salted
FROM stored.nodes ANTI JOIN inherited USING (id);

CREATE TEMP TABLE stable_ids AS
FROM inherited UNION ALL SELECT id, if(own IN (SELECT stable_id FROM taken), salted, own) FROM fresh_ids;

CREATE TEMP VIEW new_absent_nodes AS
FROM (SELECT * REPLACE (NULL AS id, stored.stable_id(stable_id, url) AS stable_id) FROM stored.previous_nodes)
ANTI JOIN stable_ids USING (stable_id)
ORDER BY stable_id;
