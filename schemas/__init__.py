"""The definition of every stored table (tables.py) and view (views.sql)."""
