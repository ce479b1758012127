-- Estimates the Jaccard measure of two main texts from their sketches: see web/native/sketch.c.
-- makes: similarity

-- The bins that are not 0, of the 16 in an integer.
CREATE OR REPLACE TEMP MACRO filled(bins) AS
bit_count((bins | (bins >> 1) | (bins >> 2) | (bins >> 3)) & 1229782938247303441)::INTEGER;

-- Where both have a value, 14 of 15 chance pairs differ. So the differing bins tell how many agree by chance.
CREATE OR REPLACE TEMP MACRO agreement(used, twice_used, differing) AS
greatest(used - differing - (differing - used + twice_used) / 14, 0) / used;

CREATE OR REPLACE TEMP MACRO similarity(old, new) AS CASE
    WHEN old IS NULL OR new IS NULL OR len(old) = 0 THEN NULL
    WHEN old = new THEN 1
    WHEN len(new) = 0 THEN 0
    ELSE round(
        agreement(
            list_sum([filled(bins | new[n]) FOR bins, n IN old]),
            list_sum([filled(bins) + filled(new[n]) - filled(bins | new[n]) FOR bins, n IN old]),
            list_sum([filled(xor(bins, new[n])) FOR bins, n IN old])
        ),
        2
    )
END::DOUBLE;
