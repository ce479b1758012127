"""From a list to settled pages: reading the list, planning rounds and running lanes."""
