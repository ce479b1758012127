"""Every stored table (tables.py), the views (views.sql), a package's tables, and SQL for URLs."""
