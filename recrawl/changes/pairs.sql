-- The pairs of an old and a new page that may be one. Those with the same URL are. Of the others, a pair
-- `is_led` if a URL that led to the old page leads to the new one, and `is_respelled` if only their
-- spellings differ. A pair with neither merely shares a clue that no other page has.
-- reads: earlier_names, later_names, new_pages, old_pages
-- makes: pairs

CREATE TEMP TABLE pairs AS
SELECT hash AS old, hash AS new, false AS is_led, false AS is_respelled
FROM old_pages SEMI JOIN new_pages USING (hash, is_redirect);

CREATE TEMP TABLE lost AS FROM old_pages ANTI JOIN pairs ON old = hash;
CREATE TEMP TABLE found AS FROM new_pages ANTI JOIN pairs ON new = hash;

CREATE TEMP MACRO names_of(pages, others) AS TABLE
SELECT hash AS name, hash AS page FROM query_table(pages) WHERE NOT is_redirect
UNION ALL
SELECT web.hash(url), page FROM query_table(others) SEMI JOIN (FROM query_table(pages) WHERE NOT is_redirect) ON hash = page;

CREATE TEMP TABLE hints AS
SELECT a.page AS old, b.page AS new, true AS is_led, false AS is_respelled
FROM names_of('lost', 'earlier_names') AS a JOIN names_of('found', 'later_names') AS b USING (name);

-- A few spellings of each are enough, and all might make a product of thousands.
CREATE TEMP MACRO spellings_of(pages) AS TABLE
SELECT hash, key, is_redirect FROM query_table(pages) QUALIFY row_number() OVER (PARTITION BY key ORDER BY hash) <= 8;

INSERT INTO hints
SELECT a.hash, b.hash, false, true FROM spellings_of('lost') AS a JOIN spellings_of('found') AS b USING (key, is_redirect);

CREATE TEMP MACRO clues_of(pages) AS TABLE
SELECT hash, unnest([title_clue, name_clue, text_clue, path_clue]) AS clue FROM query_table(pages) WHERE NOT is_redirect;

CREATE TEMP TABLE unexplained AS FROM found ANTI JOIN hints ON new = hash;
CREATE TEMP TABLE shared_clues AS SELECT DISTINCT clue FROM clues_of('unexplained');

CREATE TEMP MACRO telling(pages) AS TABLE
SELECT clue, min(hash) AS hash FROM clues_of(pages) SEMI JOIN shared_clues USING (clue) GROUP BY clue HAVING count(*) = 1;

CREATE TEMP TABLE old_clues AS FROM telling('old_pages') SEMI JOIN lost USING (hash);

INSERT INTO hints SELECT a.hash, b.hash, false, false FROM telling('new_pages') AS b JOIN old_clues AS a USING (clue);

INSERT INTO pairs SELECT old, new, bool_or(is_led), bool_or(is_respelled) FROM hints GROUP BY old, new;
