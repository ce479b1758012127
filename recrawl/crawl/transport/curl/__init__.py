"""The one package that touches pycurl."""
