"""A lane's decisions. These modules take the time as a value, and do no I/O of their own."""
