"""report.html, which shows the crawl and the analysis on one page."""
