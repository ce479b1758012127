"""Harms one file of a workdir at a time, and sees what the real tasks then make of it.

A task must give the true result, or else fail with a message that names the file.
"""

import json
import os
import re
import shutil
from contextlib import ExitStack, closing
from pathlib import Path

import duckdb

from recrawl.checkpoints.checksums import checksum
from tests.crawl.lane.test_content import archived
from tests.driving import Job
from tests.prefork import ALL, Prefork
from tests.simulated.server import Reply, Web, page, redirect, text
from tests.tasks.test_kills import kill_at_request

A, B = "http://a.example", "http://b.example"
PAGES = {
    **{f"{A}/{n}": page(f"/{n + 1}", f"{B}/", head=f"<title>Otter {n}</title>") for n in range(6)},
    **{f"{B}/{n}": page(f"{A}/0", head=f"<title>Heron {n}</title>") for n in range(6)},
    f"{B}/": redirect("/0"),
    f"{A}/down": Reply(status=500),
    f"{A}/robots.txt": text("Sitemap: /map"),
    f"{A}/map": text("".join(f"{A}/{n}\n" for n in range(6))),
}
LISTED = [f"{A}/0", f"{A}/down", "no URL", *(f"{B}/{n}" for n in range(6))]
SETTINGS = {"depth": 1, "sitemaps": "true", "warc": "true", "store_text": "true", "retries": 1}
TASKS = {
    "BuildNetwork": [],
    "AnalyzeNetwork": [],
    "BuildIndex": [],
    "ExportNetwork": ["--format", "csv"],
}
_VIEWS = (
    "SELECT url, outcome, detail, title, depth FROM pages",
    *(
        f"FROM {view}"
        for view in ("urls", "rejected", "links", "nodes", "edges", "funnel", "texts")
    ),
    *(f"FROM {view}" for view in ("sitemaps", "suspects", "page_changes", "edge_changes")),
)
_DERIVED = re.compile(
    r"checkpoints/derived/|exports/|index/|report|analysis\.json|.*/analysis\.parquet"
)


def _add_strays(path):
    """What macOS, file managers and sync tools leave beside a file."""
    path.with_name(f"._{path.name}").write_bytes(b"\0\5\26\7" + bytes(200))
    for name in (f"Copy of {path.name}", f"{path.stem} (1){path.suffix}", f"{path.name}~"):
        shutil.copyfile(path, path.with_name(name))


HARMS = {
    "empty": lambda path: os.truncate(path, 0),
    "cut": lambda path: os.truncate(path, path.stat().st_size * 2 // 3),
    "delete": Path.unlink,
    "stray": _add_strays,
}


def kind_of(file):
    """Its path without what differs between files that the same code writes and reads."""
    if file.startswith("index/") and not file.endswith(".json"):
        return "index segment"
    file = re.sub(r"derived/(?!analysis|index|export|pagerank)\w+", "derived/measure", file)
    file = re.sub(r"tables/\w+/(?=_empty|[a-z]+\.parquet)", "tables/any/", file)
    return re.sub(r"[0-9a-f.-]{5,}(?=\.|/|$)", "", file)


class Damage(ExitStack):
    """A refresh that has a file of every kind, either `stopped` by a kill or `finished`."""

    def __init__(self, folder, state):
        super().__init__()
        self._web = web = self.enter_context(closing(Web()))
        web.pages |= PAGES
        old = Job(folder / "old", web).build(LISTED[:4])
        self._job = job = Job(folder, web).write_list(LISTED)
        self._commands = self.enter_context(closing(Prefork(folder, ALL)))
        self._root, self._whole = job.workdir.root, folder / "whole"
        web.log.clear()
        kill_at_request(job, web, 17, "--previous", old.workdir.root, **SETTINGS)
        if state == "stopped":
            shutil.copytree(self._root, self._whole)
        self._answers = {}
        self._truth = {task: {} for task in TASKS}
        for task in ("ExportNetwork", *TASKS):  # An export has more columns after the analysis.
            code, output = self._run(task)
            assert code == 0, output
            self._truth[task] |= self._result(task)
        if state == "finished":
            shutil.copytree(self._root, self._whole)
        files = (path for path in self._whole.rglob("*") if path.is_file())
        self.files = sorted(str(path.relative_to(self._whole)) for path in files)

    def findings(self, files, harm, turn, choices=tuple(TASKS)):
        """What is wrong after that harm to the files. `turn` varies the tasks and their order."""
        shutil.rmtree(self._root)
        shutil.copytree(self._whole, self._root)
        for file in files:
            HARMS[harm](self._root / file)
        if len(files) > 1:
            tasks = list(TASKS)
        elif _DERIVED.match(files[0]):
            tasks = [[*TASKS][1 + (turn + n) % 3] for n in range(3)]
        else:  # Every task begins with the work of BuildNetwork.
            tasks = [choices[turn % len(choices)]]
        readers = [["status"], ["why", f"{A}/0"], ["sql", "FROM pages"], ["search", "otter"]]
        reader = readers[3 if files[0].startswith("index") else turn % 3]
        code, output = self._commands.run("recrawl", *reader, "--workdir", self._root)
        wrong = [(reader[0], output)] * (code not in (0, 1) or "Traceback" in output)
        wrong += [(task, flaw) for task in tasks if (flaw := self._flaw(task, files))]
        what = files[0] if len(files) == 1 else "all files"
        return [f"{harm} {what}, then {command}: {flaw}" for command, flaw in wrong]

    def _flaw(self, task, files):
        code, output = self._run(task)
        is_named = any(Path(file).name in output for file in files)
        if "Traceback" in output or (code and not (is_named and "error: " in output)):
            return output
        if code:
            return None
        try:
            result = self._result(task)
        except Exception as error:
            return f"exit 0, but {error!r}"
        wrong = {key for key, found in result.items() if found != self._truth[task][key]}
        if "archive lacks" in output and is_named:
            wrong.discard("warc")  # It may have been moved on purpose, so it is only reported.
        return f"exit 0, but wrong: {sorted(wrong)}" if wrong else None

    def _run(self, task):
        flags = [*TASKS[task], "--workdir", self._root]
        return self._commands.run("luigi", "--module", "pipeline", task, *flags)

    def _result(self, task):
        workdir, queries = self._job.workdir, _VIEWS
        result = {"network": workdir.network_file.read_bytes()}
        records = {url for url, *_ in archived(workdir, check=False)}
        no_pages = ("/robots.txt", "/map", "/sitemap.xml")
        result["warc"] = {url for url in records if not url.endswith(no_pages)}
        if task == "AnalyzeNetwork":
            queries += ("FROM ranks", "FROM dense_groups", "FROM bipartite_cores")
            totals = json.loads((self._root / "analysis.json").read_bytes())
            result["analysis"] = {key: totals[key] for key in totals if key != "made_at"}
            result["report"] = re.findall(
                "<h2.*|<svg|<img|</html>", workdir.report_file.read_text()
            )
        elif task == "BuildIndex":
            result["search"] = self._commands.run(
                "recrawl", "search", "otter", "--workdir", self._root
            )
        elif task == "ExportNetwork":
            folder = self._root / "exports/page-csv"
            files = [(folder / name).read_bytes() for name in ("nodes.csv", "edges.csv")]
            result["analysed export" if b"pagerank" in files[0] else "export"] = files
        return result | self._rows(queries)

    def _rows(self, queries):
        """These are slow to plan, and most harms end in files that have been queried before."""
        workdir = self._job.workdir
        files = sorted([workdir.database_file, *workdir.tables.glob("*/*")])
        key = queries, *((file, checksum(file)) for file in files)
        if key not in self._answers:
            with duckdb.connect(workdir.database_file, read_only=True) as db:
                rows = {sql: db.execute(f"{sql} ORDER BY ALL").fetchall() for sql in queries}
            self._answers[key] = rows
        return self._answers[key]
