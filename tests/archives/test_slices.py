import gzip

import pytest

from recrawl import RecrawlError, settings
from recrawl.archives.slices import Slice
from recrawl.parsing.parser import Parser
from recrawl.storage import scripts, views
from tests.archives.writing import (
    A,
    B,
    answer,
    build,
    choose,
    edges,
    fates,
    page,
    record,
    save,
    wat,
)


def named(text):
    return Slice.named(settings.parse({"archive.sites": str(text)})["archive.sites"])


def test_prefixes_match_as_those_of_the_sites_do(tmp_path):
    sites = named(".lu, WWW.a.example https://b.example/@Ann/ c.example/x?id=1,*.bücher.example")
    hosts = ["lu", "x.lu.", "flu", "a.example:81", "x.a.example", "xa.example", "www.b.example"]
    hosts += ["x.b.example", "c.example", "xn--bcher-kva.example"]
    paths = ["/", "/@ann", "/%40ANN/x", "/@anna", "/@ann?x", "/x?id=1&y", "/x?id=12"]
    urls = [f"https://{host}{path}" for host in hosts for path in paths]
    with views.borrowed(tmp_path, 2**28) as db:
        scripts.run(db, "recrawl.sites", "prefixes")
        db.execute(scripts.of_package("recrawl.sites")["prefixes_given"].statements[0])
        query = """
            SELECT url FROM unnest(?) AS it (url)
            WHERE list_has_any(matching(key_of_prefix(url)), [key_of_prefix(x) FOR x IN ?])
        """
        matched = [url for (url,) in db.execute(query, [urls, sites.prefixes]).fetchall()]
    assert matched == [*filter(sites.has, urls)]
    assert len(matched) == 5 * len(paths) + 4


@pytest.mark.parametrize(
    "content",
    [
        b"# Ours\n.lu\n\na.example/x  # A blog\n",
        ".lu, a.example/x\r\n".encode("utf-16"),
        b'\xef\xbb\xbfname;Domain;note\r\n"x;y";.lu;e.g.\r\nz;http://a.example/x/;\r\n',
        b"Our sites\n\nNo,domain,url\n1,b.example,.lu\n2,a.example,a.example/x\n",
        b"name,site\nBooking.com,.lu\nOurs,a.example/x\n",
        gzip.compress(b"domain\n.lu\na.example/x", mtime=0),
    ],
)
def test_a_file_of_sites_as_people_save_it(tmp_path, content):
    (path := tmp_path / "sites").write_bytes(content)
    assert [it.rstrip("/") for it in named(path).prefixes] == ["http://a.example/x", "http://lu"]


@pytest.mark.parametrize("text", ["lu", "a.example,b'c.example", ",", "absent.csv", "./absent"])
def test_what_names_no_site_is_refused(text):
    with pytest.raises(RecrawlError, match=r"archive\.sites"):
        named(text)


@pytest.mark.parametrize("text", ["lu\n.be", "a.example,0.5", "a.example,pro"])
def test_a_doubtful_file_is_refused_by_its_line(tmp_path, text):
    (path := tmp_path / "sites.csv").write_text(text)
    with pytest.raises(RecrawlError, match=r"sites\.csv: line 1 has"):
        named(path)


def test_other_sites_are_not_parsed_and_another_slice_reads_again(job, monkeypatch):
    parsed, read = [], Parser.read
    monkeypatch.setattr(Parser, "read", lambda *it: parsed.append(it[1].url) or read(*it))
    requests = [
        record("request", f"{A}/", b"%b / HTTP/1.1\r\n\r\n" % it) for it in (b"GET", b"POST")
    ]
    records = [
        page(f"{B}/"),
        requests[0],
        page(f"{A}/"),
        requests[1],
        page(f"{A}/x"),
        wat(f"{B}/x"),
    ]
    save(job, "a.warc.gz", records)
    (sites := job.folder / "sites.txt").write_text("a.example")
    assert set(choose(job, archive_sites=sites).results()) == {f"{A}/x"}
    assert (parsed, fates(job)["other_site"]) == ([f"{A}/", f"{A}/x"], 2)
    sites.write_text("b.example")
    assert set(choose(job).results()) == {f"{B}/", f"{B}/x"}


def test_a_listed_url_without_a_capture_leads_to_its_other_spelling(job):
    old = "http://www.a.example"
    records = [page(f"{old}/", "/x", "/y"), page(f"{old}/x", "/"), answer(f"{old}/gone", 404)]
    records += [answer(f"{old}/y", 301, Location="/x"), page("http://a.example:81/z")]
    records += [answer(f"{old}/loop", 301, Location="https://a.example/loop")]
    save(job, "a.warc.gz", records)
    urls = [f"https://a.example/{path}" for path in ("", "y", "gone", "z", "loop")]
    assert edges(build(job, urls=urls)) == {(f"{old}/", f"{old}/x"), (f"{old}/x", f"{old}/")}
    assert job.sql("SELECT fate, final_url FROM listed ORDER BY line") == [
        ("moved", f"{old}/"),
        ("moved", f"{old}/x"),
        *(("unknown", url) for url in urls[2:]),
    ]
    results = choose(job, urls=urls, network_identity="url").results()
    assert results == dict.fromkeys(urls, ("blocked", "not_archived"))
