-- The tables that shortcuts.sql and former_ways.sql fill for policy/shortcuts.py. Most small crawls have
-- no use for those scripts, and leave them empty.
-- makes: routes, former_ways

CREATE OR REPLACE TEMP TABLE routes (host VARCHAR, origin VARCHAR, way VARCHAR, evidence BIGINT, hsts BOOLEAN);

CREATE OR REPLACE TEMP TABLE former_ways (url VARCHAR, way VARCHAR);
