"""Reads edge lists and node files. Python finds the columns, and DuckDB reads the rows.

An unreadable row is an error here, unlike in a URL list, as skipping it would change the graph.
"""
