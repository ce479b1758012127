-- Finds the longest of the prefixes in the table `known` that matches a URL. This is slow even to plan,
-- so prefixes.sql has a stand-in for when the user has given none.
-- reads: key_of_prefix, prefix_in
-- makes: prefix_in
-- only if: FROM stored.prefixes

-- The keys that would match: its host and the names above that, and then each start of its path.
CREATE OR REPLACE TEMP MACRO matching(key) AS
[
    [array_to_string(it.labels[n:], '.') || '/' FOR n IN range(1, len(it.labels) + 1)]
    || [array_to_string(it.parts[:n], '/') || '/' FOR n IN range(2, least(len(it.parts), 20))]
    FOR it IN [{parts: string_split(key, '/'), labels: string_split(string_split(key, '/')[1], '.')}]
][1];

CREATE OR REPLACE TEMP MACRO prefix_in(known, address) AS (
    SELECT arg_max(prefix, strlen(prefix))
    FROM (SELECT unnest(matching(key_of_prefix(address))) AS prefix)
    SEMI JOIN query_table(known) USING (prefix)
);
