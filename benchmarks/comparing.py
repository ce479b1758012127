"""Time and memory of comparing two generated crawls, of which the earlier may have been by http."""

import shutil

from benchmarks import full_size, page_graph, synthetic
from benchmarks.measure import rows

_FLAGS = ("--network-identity", "page", "--crawl-checks", "off")
_STAGES = {"graph": "graph.build import BUILD_GRAPH", "listed": "changes.listed import TRACE_LIST"}


def main() -> None:
    root, pages, memory = page_graph.options(__doc__)
    flags = (*_FLAGS, "--database-memory-limit", memory)
    synthetic.generate(now := root / f"tidy-{pages}", pages)
    for name, variants in (("tidy", ()), ("http", ("by_http",))):
        then = page_graph.prepare(root / f"{name}-{pages}", pages, *variants)
        full_size.show(f"{name}: without a previous crawl", full_size.run(then, *flags))
        shutil.rmtree(previous := root / "previous", ignore_errors=True)
        (then / "run").rename(previous)
        shutil.rmtree(now / "run", ignore_errors=True)
        full_size.until_first_request(now, "--previous", previous)
        full_size.add_parts(now, 1)
        full_size.show(f"{name}: as the previous crawl", full_size.run(now, *flags))
        for stage, source in _STAGES.items():
            (now / f"run/checkpoints/{stage}.json").unlink()
            full_size.show(f"{name}: the stage {stage}", page_graph.alone(now, source))
        for view in ("page_changes", "edge_changes"):
            print(view, rows(now, f"SELECT change, count(*) FROM {view} GROUP BY ALL"))


if __name__ == "__main__":
    main()
