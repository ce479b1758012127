"""From a list, in any of the forms that people have one, to the tables of its URLs."""
