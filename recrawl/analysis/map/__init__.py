"""The map of the leading sites: where each one lies, and the picture."""
