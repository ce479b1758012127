"""`recrawl serve`: a workdir in the browser. It writes nothing to the workdir."""
