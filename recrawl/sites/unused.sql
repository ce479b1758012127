-- The entries of sites.file that match no page and no link.
-- reads: prefix_in

CREATE TEMP TABLE unused AS FROM stored.prefixes ANTI JOIN stored.units USING (prefix);

SET VARIABLE has_unused = EXISTS (FROM unused);

SELECT count(*), min(entry, 5)
FROM unused
ANTI JOIN (SELECT prefix_in('stored.prefixes', url) AS prefix FROM other_urls WHERE getvariable('has_unused')) USING (prefix);
