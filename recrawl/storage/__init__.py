"""Where a workdir's files lie, and how they are read and written."""
