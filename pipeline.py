"""The tasks that users name: `luigi --module pipeline BuildNetwork --urls FILE --workdir DIR`."""

import sys

from tasks.analysis import AnalyzeNetwork
from tasks.defaults import set_luigi_defaults
from tasks.exports import ExportNetwork
from tasks.network import BuildNetwork, ImportNetwork
from tasks.search import BuildIndex

__all__ = ["AnalyzeNetwork", "BuildIndex", "BuildNetwork", "ExportNetwork", "ImportNetwork"]

set_luigi_defaults(sys.argv[1:])
