-- Many answers go to a file, which takes no memory, and a fraction of a table's spill. Variables:
-- answers_file, and answers_pattern, which matches only that file.
-- reads: described_answers
-- makes: answers
-- only if: SELECT 1 WHERE NOT getvariable('is_small')

COPY described_answers TO (getvariable('answers_file')) (
    FORMAT parquet, COMPRESSION lz4, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 256, ROW_GROUP_SIZE 16384,
    PRESERVE_ORDER false
);

CREATE TEMP VIEW answers AS FROM read_parquet(getvariable('answers_pattern'), hive_partitioning = false);
