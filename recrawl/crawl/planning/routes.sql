-- The tables that shortcuts.sql and former_ways.sql fill for policy/shortcuts.py. Most small crawls have
-- no use for those scripts, and leave them empty.
-- makes: routes, former_ways, is_respelt, without_www

CREATE OR REPLACE TEMP MACRO without_www(host) AS if(starts_with(host, 'www.'), host[5:], host);

CREATE OR REPLACE TEMP MACRO is_respelt(url, target) AS
web.path_of(url) = web.path_of(target) AND without_www(web.host_of(url)) = without_www(web.host_of(target));

CREATE OR REPLACE TEMP TABLE routes (host VARCHAR, origin VARCHAR, way VARCHAR, evidence BIGINT, hsts BOOLEAN);

CREATE OR REPLACE TEMP TABLE former_ways (url VARCHAR, way VARCHAR);
