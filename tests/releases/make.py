"""Makes a release's workdirs with that release's own commands, and packs them for the tests.

    python -m tests.releases.make RELEASE/.venv/bin /srv/crawls tests/releases/COMMIT.tar.xz

The workdirs store their paths, so the second argument is a neutral folder. It must not exist, and
is removed afterwards. Beside each workdir, NAME.json has what the release said about it.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
from contextlib import closing
from pathlib import Path

from tests.archives import writing
from tests.releases.web import FOOD, LISTED, PAGES, STARS, A, serve_on
from tests.simulated.server import Web, stall

WORKDIRS = ("finished", "killed", "refresh", "archives", "import")
WHY = f"{A}/old"
QUERY = "telescope OR Haus"


class Release:
    def __init__(self, programs, folder, web):
        self._programs, self._folder, self._web = programs, folder, web
        self._crawl = ["--urls", "urls.csv", "--crawl-connect-to", web.connect_to]
        self._crawl += ["--crawl-delay", "0.01", "--crawl-retry-delay", "0.01"]
        self._crawl += ["--crawl-contact", "tests@recrawl.example", "--crawl-store-text", "true"]
        rows = "".join(f"{url},{-n}\n" for n, url in enumerate(LISTED))
        (folder / "urls.csv").write_text(f"url,priority\n{rows}ftp://a.example/,0\n")

    def finished(self):
        flags = ["--crawl-warc", "true", "--crawl-depth", "1", "--crawl-max-redirects", "5"]
        flags += ["--network-identity", "page"]
        said = {"summary": self._task("BuildNetwork", "finished", *self._crawl, *flags)}
        self._task("AnalyzeNetwork", "finished", "--analysis-damping", "0.8")
        self._task("BuildIndex", "finished", "--search-languages", "de,en,fr")
        self._task("ExportNetwork", "finished", "--format", "csv")
        said["search"] = json.loads(self._recrawl("search", "finished", "--json", QUERY))
        said["why"] = self._recrawl("why", "finished", WHY)
        self._keep("finished", said)

    def killed(self):
        """While it waits for one page. It is a focused crawl, so that it has a classifier."""
        flags = ["--crawl-warc", "true"]
        for name, words in (("on", STARS), ("off", FOOD)):
            (self._folder / name).mkdir()
            (self._folder / name / "example.txt").write_text(words)
            flags += [f"--focus-{name}-topic", name]
        asked, answer = threading.Event(), self._web.pages[PAGES[6]]
        self._web.pages[PAGES[6]] = lambda request: (asked.set(), stall(request))
        command = self._luigi("BuildNetwork", "killed", *self._crawl, *flags)
        with subprocess.Popen(command, cwd=self._folder, start_new_session=True) as process:
            assert asked.wait(60)
            threading.Event().wait(2)  # The other host's pages are settled meanwhile.
            os.killpg(process.pid, signal.SIGKILL)
        self._web.pages[PAGES[6]] = answer

        shutil.copytree(self._folder / "killed", self._folder / "resumed")
        self._web.log.clear()
        self._task("BuildNetwork", "resumed")
        network = (self._folder / "resumed/network.rcg").read_bytes().hex()
        self._keep("killed", {"resume_requests": self._web.requested(), "network": network})

    def refresh(self):
        serve_on(self._web, edition=2)
        flags = ["--previous", "finished", "--crawl-depth", "1", "--network-redirects", "merge"]
        self._keep(
            "refresh", {"summary": self._task("BuildNetwork", "refresh", *self._crawl, *flags)}
        )

    def archives(self):
        """Of the crawl's own WARC files and an older one, all of which are gone afterwards."""
        files = shutil.copytree(self._folder / "finished/warc", self._folder / "warcs")
        older = [writing.page(PAGES[0], f"{A}/then"), writing.page(f"{A}/then", "/", PAGES[0])]
        (files / "2020.warc.gz").write_bytes(writing.gzipped(older))
        flags = ["--archives", "warcs", "--crawl-store-text", "true"]
        self._task("BuildNetwork", "archives", *flags)
        shutil.copytree(self._folder / "archives", self._folder / "earlier")
        self._task("BuildNetwork", "earlier", "--archive-until", "2020")
        shutil.rmtree(files)
        said = {"summary": self._task("BuildNetwork", "archives")}
        said["network_until_2020"] = (self._folder / "earlier/network.rcg").read_bytes().hex()
        self._keep("archives", said)

    def imported(self):
        (self._folder / "edges.txt").write_text("0 1\n1 2\n2 0\n2 2\n0 1\n")
        nodes = "".join(f"{n},{url}\n" for n, url in enumerate([*PAGES[:3], "Köln"]))
        (self._folder / "nodes.csv").write_text(nodes, "cp1252")
        flags = ["--edges", "edges.txt", "--nodes", "nodes.csv", "--list-encoding", "cp1252"]
        self._keep("import", {"summary": self._task("ImportNetwork", "import", *flags)})

    def interface(self):
        script = Path(__file__).with_name("interface.py")
        (self._folder / "interface.json").write_text(self._run(self._programs / "python", script))

    def _keep(self, name, said):
        def rows(sql):
            lines = self._recrawl("sql", name, "--format", "jsonl", sql).splitlines()
            return list(map(json.loads, lines))

        said["views"] = {
            view: {
                "columns": [[c["column_name"], c["column_type"]] for c in rows(f"DESCRIBE {view}")],
                "rows": rows(f"FROM {view} ORDER BY ALL"),
            }
            for view in (row["name"] for row in rows("SHOW TABLES"))
        }
        (self._folder / f"{name}.json").write_text(json.dumps(said))

    def _luigi(self, task, name, *flags):
        return [self._programs / "luigi", "--module", "pipeline", task, "--workdir", name, *flags]

    def _task(self, *arguments):
        return self._run(*self._luigi(*arguments))

    def _recrawl(self, command, name, *arguments):
        return self._run(self._programs / "recrawl", command, "--workdir", name, *arguments)

    def _run(self, *command):
        return subprocess.check_output(command, cwd=self._folder, text=True, timeout=180)


def main(programs, folder, archive):
    folder.mkdir(parents=True)
    try:
        with closing(Web()) as web:
            serve_on(web)
            release = Release(programs.absolute(), folder, web)
            release.finished()
            release.killed()
            release.refresh()
            release.archives()
            release.imported()
            release.interface()
        with tarfile.open(archive, "w:xz") as packed:
            for path in [*(folder / name for name in WORKDIRS), *sorted(folder.glob("*.json"))]:
                packed.add(path, path.name)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
