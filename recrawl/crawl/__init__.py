"""Fetches the pages. It plans a round, runs the round's lanes, and repeats until all is settled."""
