-- Where the previous crawl's redirects ended.
-- makes: earlier_ends

CREATE TEMP TABLE earlier_moves AS SELECT url, target FROM stored.moves('stored.previous') WHERE target IS NOT NULL;

CREATE TEMP TABLE earlier_ends AS FROM stored.chain_ends('earlier_moves');
