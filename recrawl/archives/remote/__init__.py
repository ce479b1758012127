"""Reads archives where they lie: files on a server, and the records that an index names."""
