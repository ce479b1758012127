"""Measurements, one command each: see docs/performance.md."""
