"""`recrawl.build` and `recrawl.sql`, in a script and in a notebook."""

import gc
import importlib.util
import os
import re
import shutil
import signal
from contextlib import contextmanager
from functools import partial

import pandas
import pytest
from jupyter_client.manager import start_new_kernel

import recrawl
from recrawl.checkpoints.locks import is_locked
from tests.driving import ROOT, finish, start_python, stderr_of, wait_until
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import page
from tests.test_docs import blocks

A, B = "http://a.example/", "http://b.example/"
MANY = [f"{A}{n}" for n in range(40)]


@pytest.fixture
def here(job, monkeypatch):
    monkeypatch.chdir(job.folder)
    return job


def test_build_gives_the_true_network_and_then_has_nothing_to_do(here, web, capfd):
    model = GeneratedWeb(seed=3, size=60)
    model.serve_on(web)
    for name in ("tasks", "pipeline"):  # A user's own modules of these names.
        (here.folder / f"{name}.py").write_text("raise SystemExit")
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    settings = here.texts() | {"crawl.retries": 0, "crawl.max_pages": 1e6, "crawl.warc": False}
    settings["network.identity"] = "url"

    with recrawl.build(iter(model.listed), "run", workers=2, settings=settings) as net:
        assert (list(net.urls()), list(net.edges())) == model.truth()[:2]
    out, err = capfd.readouterr()
    assert not out
    assert "in 2 lanes" in err
    assert "\x1e" not in err
    assert handlers == [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]

    requests = len(web.log)
    recrawl.build(model.listed, "run", settings=settings).close()
    assert "Nothing to do" in capfd.readouterr().err
    assert len(web.log) == requests


@pytest.mark.slow
def test_another_iterable_is_refused_as_another_list_would_be(here, web):
    web.pages |= {A: page(B), B: page(A)}
    odd = f'{A}a,b;"c"\\ü'
    recrawl.build([A, odd], "run", settings=here.texts()).close()
    assert here.sql("SELECT count(*) FROM urls") == [(2,)]
    recrawl.build((odd, A), "run").close()
    [saved] = here.workdir.lists.iterdir()

    with pytest.raises(recrawl.RecrawlError, match="adds 1 URL") as refusal:
        recrawl.build([A, odd, B], "run")
    assert list(here.workdir.lists.iterdir()) == [saved]
    assert f"--previous {here.workdir.root}" in str(refusal.value)
    assert "crawl.max_age" in str(refusal.value)

    web.log.clear()
    extended = here.texts(max_age="365d", checks="off")
    with recrawl.build([A, odd, B], "wider", previous="run", settings=extended) as net:
        assert (net.num_edges, web.requested()) == (2, [B])


@pytest.mark.slow
def test_an_iterable_s_list_moves_with_its_workdir(here, web):
    web.pages[A] = page()
    recrawl.build(pandas.Series([A]), "run", settings=here.texts()).close()
    here.workdir.root.rename("may")
    recrawl.build([A], "may").close()
    with recrawl.build(workdir="june", previous="may", settings=here.texts()) as net:
        assert list(net.urls()) == [A]


@pytest.mark.slow
def test_the_child_runs_the_copy_of_recrawl_that_its_parent_has_imported(here):
    shutil.copytree(ROOT / "recrawl", here.folder / "copy/recrawl")
    (here.folder / "copy/pipeline.py").write_text("raise SystemExit('the copy')")
    code = "import sys; sys.path.insert(0, 'copy'); import recrawl; recrawl.build('none.txt')"
    assert finish(start_python(code, here.folder)).stderr.startswith("the copy")


@pytest.mark.slow
def test_a_failure_has_the_command_s_message(here):
    here.write_list(["hello world"])
    with pytest.raises(recrawl.RecrawlError) as failure:
        recrawl.build(here.list, "run", settings=here.texts())
    assert f"error: {failure.value}\n" in here.luigi().stderr
    assert not isinstance(failure.value, recrawl.TryAgain)

    offline = here.texts(connect_to="127.0.0.1:1", outage_patience=1, retries=0)
    with pytest.raises(recrawl.TryAgain, match="accept-failures"):
        recrawl.build([A], "run", settings=offline)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"urls": A}, "urls is one URL"),
        ({"urls": ""}, "urls is empty"),
        ({"urls": [A, float("nan")]}, "Item 2 of urls is nan"),
        ({"urls": pandas.DataFrame()}, "cannot be read as a table"),
        ({"settings": {"crawl.exclude_urls": ["/a", "/b"]}}, "takes one value"),
        ({"workers": 0}, "workers is 0"),
        ({"sample": 0.5}, "sample is 0.5"),
        ({"settings": {"delay": 1}}, "Did you mean crawl.delay"),
        ({"settings": {"crawl.delay": "soon"}}, "crawl.delay is 'soon'"),
        ({"settings": ["crawl.delay"]}, "must be like"),
        ({"settings": {"crawl.extractor": lambda page: {}}}, "a .py file of its own"),
    ],
)
def test_a_slip_is_named_and_leaves_no_file(here, arguments, message):
    with pytest.raises(recrawl.RecrawlError, match=message):
        recrawl.build(**{"urls": [A], "workdir": "run"} | arguments)
    assert not list(here.folder.glob("run/*"))


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.slow
def test_an_interrupt_stops_cleanly_and_the_same_call_resumes(here, web, send):
    web.pages |= dict.fromkeys(MANY, page("/0"))
    here.write_list(MANY).configure(delay=0.2)
    code = """
        import recrawl
        from recrawl.checkpoints.locks import is_locked
        from pathlib import Path
        try:
            recrawl.build("urls.txt", "run")
        except KeyboardInterrupt:
            [(done,)] = recrawl.sql("SELECT count(*) FROM pages", "run").fetchall()
            print(is_locked(Path("run/.running")), 5 <= done < 40)
        print(recrawl.build("urls.txt", "run", settings={"crawl.delay": 0}).num_edges)
    """
    process = start_python(code, here.folder)
    wait_until(lambda: len(web.log) > 6)
    send(process.pid, signal.SIGINT)
    result = finish(process)
    assert result.stdout.split() == ["False", "True", "39"], result.stderr
    assert "Stopped. The same call resumes." in result.stderr
    assert "Traceback" not in result.stderr
    assert len(web.requested()) <= 41


@pytest.mark.parametrize("on_terminal", [True, False])
@pytest.mark.slow
def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(here, on_terminal):
    here.write_list(MANY).configure(delay=0.1)
    code = 'import recrawl; recrawl.build("urls.txt", "run")'
    shown = stderr_of(
        partial(start_python, code, here.folder, variables={"TERM": "xterm"}), on_terminal
    )
    assert re.search(rb"\d+/40  [\d.]+ pages/s", shown)
    assert (b"[#" in shown) == on_terminal


def test_sql_gives_a_relation_that_outlives_the_call_and_a_rebuild(job, web):
    web.pages |= {A: page(B), B: page()}
    root = job.build([A, B]).workdir.root
    nodes = recrawl.sql("FROM nodes", workdir=root)
    gc.collect()
    assert nodes.filter("id = 1").df()["url"].tolist() == [B]
    hostile = "x'; DROP VIEW pages; --"
    assert recrawl.sql("SELECT ?", root, params=[hostile]).fetchall() == [(hostile,)]

    job.build(network_exclude="b.example")
    assert recrawl.sql("SELECT url FROM nodes", root).fetchall() == [(A,)]
    assert nodes.count("*").fetchall() == [(1,)]
    assert not list(job.workdir.checkpoints.glob("query-*"))
    with pytest.raises(recrawl.RecrawlError, match="nodez"):
        recrawl.sql("FROM nodez", root)
    with pytest.raises(recrawl.RecrawlError, match="is not a workdir"):
        recrawl.sql("FROM nodes", job.folder)


class Notebook:
    def __init__(self, manager, client):
        self.manager, self._client = manager, client

    def run(self, code, on_output=lambda text: None):
        """Returns the name of the cell's error if it has one, and all that it shows."""
        shown = []

        def note(message):
            shown.append(message["content"].get("text", ""))
            on_output(shown[-1])

        reply = self._client.execute_interactive(code, output_hook=note, timeout=90)["content"]
        return reply.get("ename"), "".join(shown) + reply.get("evalue", "")


@contextmanager
def notebook(folder):
    assert not importlib.util.find_spec("ipywidgets")
    manager, client = start_new_kernel(cwd=folder)
    try:
        yield Notebook(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


@pytest.mark.slow
def test_a_jupyter_kernel_builds_stops_resumes_and_reads_a_data_frame(job, web, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(job.folder / "ipython"))
    web.pages |= {A: page(B, head="<title>A</title>"), f"{A}about": page(B), B: page()}
    web.pages |= dict.fromkeys(MANY, page("/0"))
    job.write_list(MANY).configure(delay=0.2)
    with notebook(job.folder) as cells:
        error, shown = cells.run(blocks("docs/guides/python.md", "python")[0])
        assert not error, shown
        assert str([A, f"{A}about"]) in shown
        frame = "print(type(pages).__name__, pages.shape, pages.title[0])"
        assert cells.run(frame) == (None, "DataFrame (3, 3) A\n")
        error, shown = cells.run(
            "import luigi, pipeline\n"
            "task = pipeline.AnalyzeNetwork(workdir='run')\n"
            "assert luigi.build([task], local_scheduler=True) and task.complete()"
        )
        assert not error, shown

        stops = [cells.manager.interrupt_kernel]

        def stop_once(text):
            if "[###" in text and stops:
                stops.pop()()

        call = "print(recrawl.build('urls.txt', workdir='long').num_edges)"
        error, shown = cells.run(call, stop_once)
        assert error == "KeyboardInterrupt"
        assert re.search(r"\r *\d+% \[#+-+\] \d+/40", shown)
        assert "\x1b" not in shown
        assert not is_locked(job.folder / "long/.running")
        error, shown = cells.run(call)
        assert not error, shown
        assert "Resuming" in shown
        assert "39\n" in shown
        assert cells.run("recrawl.build('nothing.txt', workdir='new')")[0] == "RecrawlError"
