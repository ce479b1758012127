"""Carries a request to its server and the answer back."""
