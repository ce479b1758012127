"""crawl.extractor: a user's function that takes fields from each page."""

import gzip
import json
import shlex
import sys
import uuid
from textwrap import dedent

import pytest

from recrawl import RecrawlError
from recrawl.parsing import extractor, parser
from recrawl.runs.kinds import last_request
from recrawl.web.markup import html
from tests.driving import BIN, Job, finish, start
from tests.simulated.server import Reply, page, redirect, text
from tests.test_docs import blocks

A = "http://a.example/"


@pytest.fixture
def define(job, monkeypatch):
    """Writes a function's body into a module, and returns its name. A second call edits it."""
    monkeypatch.syspath_prepend(job.folder)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    name = f"fields_{uuid.uuid4().hex}"

    def define(body):
        lines = dedent(body).strip().replace("\n", "\n    ")
        (job.folder / f"{name}.py").write_text(f"import os, time\ndef f(page):\n    {lines}\n")
        sys.modules.pop(name, None)
        return f"{name}:f"

    return define


def fields(job):
    rows = job.sql("SELECT url, extra, extra_error FROM pages")
    return {url: error or (extra and json.loads(extra)) for url, extra, error in rows}


@pytest.mark.parametrize("is_large", [False, True])
def test_each_html_page_is_given_whole_and_no_other_answer(job, web, define, monkeypatch, is_large):
    monkeypatch.setattr(parser, "_is_large", lambda body: is_large)
    body = '<h1>Grüße</h1><a href="/moved">'.encode("latin-1")
    headers = {"Content-Type": "text/html; charset=latin1", "Content-Encoding": "gzip", "X-A": "b"}
    web.pages |= {
        A: Reply(gzip.compress(body), 203, headers),
        f"{A}plain": text("<h1>no</h1>"),
        f"{A}moved": redirect("/"),
    }
    function = define("""
        print("noise")
        return {"all": [page.url, page.status, page.headers["x-a"], page.body.hex()],
                "h1": page.tree.select_one("h1").text}
    """)
    job.build([A, f"{A}plain", f"{A}moved", f"{A}gone"], extractor=function)
    assert {url: found for url, found in fields(job).items() if found} == {
        A: {"all": [A, 203, "b", body.hex()], "h1": "Grüße"}
    }
    assert job.sql("SELECT typeof(extra), extra->>'h1' FROM pages WHERE url = ?", A) == [
        ("JSON", "Grüße")
    ]
    assert job.links(A) == [f"{A}moved"]


RESULTS = {
    "None": None,
    "{}": {},
    "{'a': float('nan'), 1: (np.int64(2), np.arange(2), np.str_('x'))}": {
        "a": None,
        "1": [2, [0, 1], "x"],
    },
    "{'a': chr(0) + chr(39) + chr(10)}": {"a": "\0'\n"},
    "1 / 0": "ZeroDivisionError: division by zero",
    "sys.exit(3)": "SystemExit: 3",
    "[1]": "TypeError: it returned a list, and not a dict or None",
    "{'a': object()}": "TypeError: its result has a",
    "{'a': 'x' * 2**20}": "ValueError: its result has 1,048,584 bytes",
    "{'a': chr(0xd800)}": "UnicodeEncodeError",
    "{}[chr(0xd800) * 9999]": "KeyError",
    "getattr(page, chr(0xd800))": "AttributeError",
}


def test_whatever_the_function_does_costs_only_its_own_field(job, web, define):
    urls = [f"{A}{number}" for number in range(len(RESULTS))]
    web.pages |= dict.fromkeys(urls, page("/0"))
    function = define(f"""
        import sys, numpy as np
        page.headers.clear()
        return eval({list(RESULTS)!r}[int(page.url.rpartition("/")[2])])
    """)
    found = fields(job.build(urls, extractor=function))
    for url, expected in zip(urls, RESULTS.values(), strict=True):
        if isinstance(expected, str):
            assert found[url].startswith(expected)
        else:
            assert found[url] == expected
    assert len(job.network()[1]) == len(urls) - 1


@pytest.mark.parametrize("pages", [3, 200])
def test_a_function_that_never_works_stops_the_run_and_nothing_is_lost(job, web, define, pages):
    urls = [f"{A}{number}" for number in range(pages)]
    web.pages |= {url: page(head=f"<title>{url}</title>") for url in urls}
    function = define("return {'n': page.heders}")
    for _ in range(2):
        web.log.clear()
        with pytest.raises(RecrawlError, match=r"failed on every page so far.*AttributeError"):
            job.build(urls, extractor=function)
        assert len(web.requested()) <= extractor.FIRST_PAGES + 5
    assert not job.workdir.network_file.exists()

    define("return {'n': page.status}")
    assert fields(job.build(urls)) == {url: {"n": 200} for url in urls}


def test_a_function_that_has_worked_once_never_stops_a_run(job, web, define):
    urls = [f"{A}{number}" for number in range(30)]
    web.pages |= {A: page(*urls)} | {url: page(head=f"<title>{url}</title>") for url in urls}
    job.build([A], extractor=define(f"return {{}} if page.url == {A!r} else 1 / 0"))
    job.workdir.extractor_mark.unlink()
    assert len(job.build(depth=1).network()[0]) == 31


def test_a_refresh_does_not_stop_at_the_pages_that_failed_before(job, web, define):
    urls = [f"{A}{number}" for number in range(30)]
    web.pages |= {url: page(head=f"<title>{url}</title>") for url in [A, *urls]}
    function = define(f"return {{}} if page.url == {A!r} else 1 / 0")
    job.build([A], extractor=function)
    new = Job(job.folder / "new", web)
    new.build([A, *urls], previous=job.workdir.root, extractor=function, max_age="1d")
    assert len(new.network()[0]) == 31


def test_the_tree_is_parsed_only_on_demand(job, web, define, monkeypatch):
    parsed, real = [], html.parse
    monkeypatch.setattr(html, "parse", lambda b, *a, **k: parsed.append(b) or real(b, *a, **k))
    web.pages[A] = page(*"1234", head="text " * 1000)
    job.build([A], extractor=define("return {'size': len(page.body)}"))
    assert job.sql("SELECT extra->>'size' FROM pages") == [(str(len(web.pages[A].body)),)]
    assert not any(b"text" in body for body in parsed)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("nowhere:f", "fails to import"),
        ("os:sep", "must be MODULE:FUNCTION"),
        ("__main__:f", "a .py file of its own"),
    ],
)
def test_a_function_that_is_not_there_is_refused_at_once(job, path, message):
    with pytest.raises(RecrawlError, match=message):
        job.build([A], extractor=path)
    assert not job.workdir.root.exists()


def by_etag(request, body="<p>"):
    is_same = request.headers.get("If-None-Match") == '"1"'
    Reply("" if is_same else body, 304 if is_same else 200, {"ETag": '"1"'})(request)


def test_it_is_frozen_and_a_refresh_keeps_only_the_same_function_s_fields(
    job, web, define, monkeypatch
):
    monkeypatch.setenv("RUN", "1")
    web.pages |= {A: by_etag, f"{A}b": by_etag}
    function = define(f"""
        run = os.environ["RUN"]
        return {{"run": run}} if page.url == {A!r} or run == "2" else 1 / 0
    """)
    job.build([A, f"{A}b"], extractor=function)
    with pytest.raises(RecrawlError, match="cannot change to none"):
        job.build(extractor="none")

    def refreshed(name, **given):
        new = Job(job.folder / name, web)
        return fields(new.build([A, f"{A}b"], previous=job.workdir.root, **given))

    monkeypatch.setenv("RUN", "2")
    assert refreshed("same", extractor=function) == {A: {"run": "1"}, f"{A}b": {"run": "2"}}
    other = function.replace(":", ".")
    assert refreshed("other", extractor=other) == {A: {"run": "2"}, f"{A}b": {"run": "2"}}
    assert refreshed("none") == {A: None, f"{A}b": None}


def test_an_edit_is_noticed_by_a_refresh_and_by_a_crawl(job, web, define):
    def refresh(name):
        return Job(job.folder / name, web).crawl([A], previous=job.workdir.root, extractor=function)

    web.pages[A] = by_etag
    job.build([A], extractor=(function := define("return {'n': 1}")))
    define("return {'n': 2}")
    assert fields(refresh("edited")) == {A: {"n": 2}}
    assert not job.request.is_current()
    assert last_request(job.workdir, {}).is_current()
    with pytest.raises(RecrawlError, match=r"has been edited.*--refetch true"):
        job.build()

    (run := job.run).record.files.clear()  # An earlier release stored no fingerprint.
    run.save_manifest()
    assert job.request.is_current()
    assert fields(new := refresh("trusting")) == {A: {"n": 1}}
    define("return {'n': 3}")
    assert fields(new.crawl(refetch="true")) == {A: {"n": 3}}


def test_an_edited_scorer_is_noticed_unless_it_had_stopped_the_run(job, web, define):
    web.pages |= {A: page("/b"), f"{A}b": page()}
    function = define(f"return 0.25 if page.url == {A!r} else 1 / 0")
    with pytest.raises(RecrawlError, match="Mend it"):
        job.build([A], focus_scorer=function, depth=1)
    define("return 0.25")
    job.begin()
    define("return 0.75")
    with pytest.raises(RecrawlError, match=r"focus.scorer.*has been edited"):
        job.begin()


@pytest.mark.parametrize(
    ("harm", "error"), [("os.abort()", "ended with code -6"), ("time.sleep(99)", "more than 3")]
)
@pytest.mark.slow
def test_a_crash_or_a_hang_costs_only_that_page_s_field(job, web, define, harm, error):
    web.pages |= {A: page("/bad"), f"{A}bad": page("/")}
    function = define(f"return {harm} if 'bad' in page.url else {{}}")
    result = job.write_list([A, f"{A}bad"]).luigi(extractor=function, stall_time=3)
    assert result.returncode == 0, result.stderr
    assert f"has read 1 page into pages.extra, and failed on 1, such as {A}bad" in result.stdout
    assert error in fields(job)[f"{A}bad"]
    assert job.network()[1] == [(0, 1), (1, 0)]


@pytest.mark.slow
def test_the_manual_s_extractor(job, web):
    web.pages |= {A: page(head="<h1>Stars <b>now</b></h1>"), f"{A}bare": page()}
    job.write_list([A, f"{A}bare"]).configure()
    (job.folder / "fields.py").write_text(blocks("docs/guides/python.md", "python")[2])
    for line in blocks("docs/guides/python.md", "sh")[0].splitlines():
        program, *words = shlex.split(line)
        result = finish(start(BIN / program, *words, cwd=job.folder))
        assert result.returncode == 0, result.stderr
    assert f"{A}      Stars now" in result.stdout
    assert fields(job)[f"{A}bare"] == {"heading": None, "server": None, "bytes": 0}
