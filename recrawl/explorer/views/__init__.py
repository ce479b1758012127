"""A file for each route, which gathers what its template shows."""
