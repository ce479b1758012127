"""From settled pages to numbered nodes and edges, and the file that holds them."""
