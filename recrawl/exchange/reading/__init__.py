"""Reads edge lists and node files, and finds the columns that hold their IDs, URLs or names.

Python looks at a file's first rows, and works out from them what a *regular* row is. DuckDB then
takes all such rows, and Python gets only the others, which it reads by the full rules or refuses.
An unreadable row is an error here, unlike in a URL list, as skipping it would change the graph.
"""
