"""The format of network.rcg, which docs/design/format.md describes."""
