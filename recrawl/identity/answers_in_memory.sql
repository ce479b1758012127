-- A few answers stay in memory, where each rule is quicker to plan.
-- reads: described_answers
-- makes: answers
-- only if: SELECT 1 WHERE getvariable('is_small')

CREATE TEMP TABLE answers AS FROM described_answers;
