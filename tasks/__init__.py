"""Luigi wiring only. The work is done in `recrawl`."""
