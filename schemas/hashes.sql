-- Short stand-ins for texts, which take less memory in a join, and can spill. No other script calls
-- DuckDB's `hash`, since that is weak in the last bytes of each block of eight: a million URLs that
-- differ only there get 256 values. MD5 takes five times as long as any of these.

-- It will do to break a tie, or to shed most rows before an exact test.
CREATE MACRO web.rough_hash (a) AS system.main.hash(a), (a, b) AS system.main.hash(a, b);

-- This moves the weak bytes to the middle of their blocks.
CREATE MACRO web.second_hash(text) AS system.main.hash('####' || text::VARCHAR);

-- Among 20 million texts, two share their 64 bits by a chance of one in 100,000.
CREATE MACRO web.hash
    (a) AS system.main.hash(a, web.second_hash(a)),
    (a, b) AS system.main.hash(a, web.second_hash(a), b, web.second_hash(b)),
    (a, b, c) AS system.main.hash(a, web.second_hash(a), b, web.second_hash(b), c, web.second_hash(c));

CREATE MACRO web.long_hash(text) AS web.rough_hash(text)::UHUGEINT << 64 | web.second_hash(text);
