"""A web on loopback whose every answer, and so whose network, is known."""
