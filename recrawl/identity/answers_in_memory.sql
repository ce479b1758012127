-- A few answers stay in memory, where each rule is planned in half the time.
-- reads: described_answers
-- makes: answers
-- only if: SELECT 1 WHERE getvariable('is_small')

CREATE TEMP TABLE answers AS FROM described_answers;
