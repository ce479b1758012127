"""Reads the files that users bring: URL lists in every format, edge lists and node files."""
