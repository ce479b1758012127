-- A variant of synthetic.sql as it was before it went over to https.

CREATE OR REPLACE MACRO url_at(home, n) AS concat('http://', host_at(home), '/', path_at(home, n));
