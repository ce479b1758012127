"""Every stored table (tables.py), the views (views.sql), and SQL for URLs (urls.sql)."""
