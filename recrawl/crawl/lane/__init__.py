"""A lane is one process that fetches its share of a round and records the results."""
