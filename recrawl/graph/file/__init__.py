"""The format of network.rcg, which docs/format.md describes."""
