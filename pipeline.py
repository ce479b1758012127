"""The tasks that users name: `luigi --module pipeline BuildNetwork --urls FILE --workdir DIR`."""

from tasks.analyze_network import AnalyzeNetwork
from tasks.build_index import BuildIndex
from tasks.build_network import BuildNetwork
from tasks.export_network import ExportNetwork
from tasks.import_network import ImportNetwork
from tasks.runtime import command

__all__ = ["AnalyzeNetwork", "BuildIndex", "BuildNetwork", "ExportNetwork", "ImportNetwork"]

command.own_process_if_root(__all__)
