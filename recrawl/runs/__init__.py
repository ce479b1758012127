"""Checks what a user asks for against the workdir, and says which stages carry it out."""
