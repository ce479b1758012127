"""A small web to try recrawl on. It is served on loopback, and no request leaves the machine."""
