-- Takes back the choice of the URLs that have not been fetched.
-- reads: changes, reach
-- makes: changes

CREATE OR REPLACE TEMP TABLE updates AS
SELECT * REPLACE (false AS is_chosen)
FROM (FROM reach WHERE is_chosen AND depth > 0)
ANTI JOIN stored.latest USING (url);

DELETE FROM changes WHERE url IN (SELECT url FROM updates);
INSERT INTO changes FROM updates;
