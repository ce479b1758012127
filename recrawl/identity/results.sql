-- The tables that the rules fill. Those whose names begin with `new_` are stored.
-- makes: findings, verdicts, false_urls, copies, memberships, new_suspects, new_aliases, new_link_aliases

-- Of several findings for one URL, the lowest rank counts. `blames_end` says that the page where
-- the URL is sent is false too, unless something else speaks for it.
CREATE TEMP TABLE findings (
    url VARCHAR, kind VARCHAR, evidence VARCHAR, rank TINYINT, blames_end BOOLEAN
);

-- A suspect is false if network.drop names its kind.
CREATE TEMP TABLE verdicts (url VARCHAR, kind VARCHAR, evidence VARCHAR, is_false BOOLEAN);

CREATE TEMP VIEW false_urls AS SELECT url FROM verdicts WHERE is_false;

CREATE TEMP VIEW new_suspects AS
SELECT url, kind, evidence, is_false AND getvariable('identity') = 'page' AS is_dropped
FROM verdicts;

CREATE TEMP TABLE memberships (url VARCHAR, key VARCHAR, by_claim BOOLEAN);

CREATE TEMP TABLE copies (url VARCHAR, leader_url VARCHAR, evidence VARCHAR);

CREATE TEMP TABLE new_aliases (url VARCHAR, page_url VARCHAR, evidence VARCHAR, on_list BOOLEAN);

CREATE TEMP TABLE new_link_aliases (url VARCHAR, page_url VARCHAR, evidence VARCHAR);
