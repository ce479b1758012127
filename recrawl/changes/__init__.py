"""What has become of the list, and of the previous crawl's pages and edges."""
