-- What the stored tables say of each URL in the table `targets`.
-- reads: folds, targets
-- makes: target_facts

CREATE TEMP TABLE target_folds AS FROM folds SEMI JOIN targets USING (url);

CREATE TEMP VIEW target_facts AS
SELECT
    targets.url,
    nodes.id AS node,
    nodes.domain AS node_domain,
    target_folds.url IS NOT NULL AS is_folded,
    if(dropped, kind, NULL) AS dropped_as,
    fate AS target_fate,
    outcome,
    detail,
    urls.url IS NOT NULL AS is_listed
FROM targets
LEFT JOIN target_folds USING (url)
LEFT JOIN urls USING (url)
LEFT JOIN pages USING (url)
LEFT JOIN stored.fates USING (url)
LEFT JOIN suspects USING (url)
LEFT JOIN nodes ON nodes.url = coalesce(target_folds.final_url, targets.url);
