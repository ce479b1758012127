"""Search over the crawled pages, on tantivy. Needs the extra `search`."""
