-- The documents of one shard's pages. Variables: shard, from 0, and shards.
-- reads: pages_shown, shard

SELECT
    'page' AS type,
    url,
    node,
    pagerank,
    copies,
    coalesce(duplicates, []) AS duplicates,
    concat_ws(' ', host, hosts) AS hosts,
    coalesce(title, '') AS title,
    content.text AS text,
    coalesce(anchor, '') AS anchor,
    epoch(http_date(last_modified))::BIGINT AS modified,
    []::VARCHAR[] AS referrers
FROM stored.settled
JOIN pages_shown ON hash = web.long_hash(url)
WHERE shard(node, url, getvariable('shards')) = getvariable('shard');
