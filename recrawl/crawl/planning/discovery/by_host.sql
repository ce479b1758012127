-- What a site is to discovery, unless the user's prefixes say so.
-- makes: site

CREATE OR REPLACE TEMP MACRO site(url, host, domain) AS
CASE getvariable('scope') WHEN 'host' THEN host WHEN 'domain' THEN domain ELSE '' END;
