"""The tasks that users name: `luigi --module pipeline BuildNetwork --urls FILE --workdir DIR`."""

import sys

from tasks.defaults import set_luigi_defaults
from tasks.network import BuildNetwork

__all__ = ["BuildNetwork"]

set_luigi_defaults(sys.argv[1:])
