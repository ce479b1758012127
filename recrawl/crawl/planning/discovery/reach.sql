-- The view `reach` has what discovery knows now: the rows of the table `changes`, and the stored rows
-- of all other URLs. To change a row, a script deletes it from `changes` and inserts it anew.
-- makes: unchanged, changes, reach, reach_sizes, sorted_reach

CREATE OR REPLACE TEMP VIEW unchanged AS SELECT * EXCLUDE (is_change) FROM stored.reach WHERE NOT is_change;

CREATE OR REPLACE TEMP TABLE changes AS SELECT * EXCLUDE (is_change) FROM stored.reach WHERE is_change;

CREATE OR REPLACE TEMP VIEW reach AS FROM changes UNION ALL FROM unchanged ANTI JOIN changes USING (url);

CREATE OR REPLACE TEMP VIEW reach_sizes AS
SELECT (SELECT count(*) FROM changes), (SELECT count(*) FROM unchanged);

-- The URLs that wait come last, so that a query for the others skips them.
CREATE OR REPLACE TEMP VIEW sorted_reach AS
FROM reach WHERE is_chosen OR read_at IS NOT NULL
UNION ALL
FROM reach WHERE NOT is_chosen AND read_at IS NULL;
