"""The tasks that users name: `luigi --module pipeline BuildNetwork --urls FILE --workdir DIR`."""

from recrawl.machine import quick_imports

with quick_imports():
    from recrawl.tasks.analyze_network import AnalyzeNetwork
    from recrawl.tasks.build_index import BuildIndex
    from recrawl.tasks.build_network import BuildNetwork
    from recrawl.tasks.export_network import ExportNetwork
    from recrawl.tasks.import_network import ImportNetwork

__all__ = ["AnalyzeNetwork", "BuildIndex", "BuildNetwork", "ExportNetwork", "ImportNetwork"]
