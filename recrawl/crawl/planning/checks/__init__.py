"""The further requests that page identity needs as evidence. They are made like any other."""
