"""Between two rounds: finds the URLs that are still pending, and deals them to lanes."""
