"""Measurements, one command each: see docs/design/performance.md."""
