"""The tasks that users name: `luigi --module pipeline BuildNetwork --urls FILE --workdir DIR`."""

import sys

from tasks.analyze_network import AnalyzeNetwork
from tasks.build_index import BuildIndex
from tasks.build_network import BuildNetwork
from tasks.export_network import ExportNetwork
from tasks.import_network import ImportNetwork
from tasks.runtime.config import set_luigi_defaults

__all__ = ["AnalyzeNetwork", "BuildIndex", "BuildNetwork", "ExportNetwork", "ImportNetwork"]

set_luigi_defaults(sys.argv[1:])
