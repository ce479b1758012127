-- The graph to export, in order. folded.sql replaces these views for sites, hosts and domains.
-- makes: export_nodes, titled_nodes, export_edges, export_size, findings, cell, gephi_cell, xml

-- Text that a spreadsheet will not run.
CREATE TEMP MACRO cell(text) AS if(text[1] IN getvariable('formula_starts'), '''' || text, text);

-- Gephi takes a backslash for an escape before these characters, and reads two backslashes as one.
CREATE TEMP MACRO gephi_cell(text) AS
cell(if(regexp_matches(text, '\\([\\",rntbf]|$)'), replace(text, '\', '\\'), text));

-- XML 1.0 has no way to write most control codes. The others would change in an attribute.
CREATE TEMP MACRO xml(text) AS
text.regexp_replace('[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]', chr(65533), 'g')
    .replace('&', '&amp;').replace('<', '&lt;').replace('>', '&gt;').replace('"', '&quot;')
    .replace(chr(9), '&#9;').replace(chr(10), '&#10;').replace(chr(13), '&#13;');

CREATE TEMP VIEW export_nodes AS
SELECT id, url, host, domain, web.reversed(rtrim(host, '.')) AS reversed FROM nodes;

CREATE TEMP VIEW titled_nodes AS
SELECT export_nodes.*, title
FROM export_nodes
LEFT JOIN (SELECT web.long_hash(url) AS hash, title FROM stored.settled WHERE title IS NOT NULL)
    ON hash = web.long_hash(url)
ORDER BY id;

CREATE TEMP VIEW export_edges AS FROM edges;

CREATE TEMP VIEW export_size AS
SELECT (SELECT count(*) FROM export_nodes), (SELECT count(*) FROM export_edges);

CREATE TEMP VIEW findings AS FROM stored.ranks;
