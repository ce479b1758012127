"""What is asked of an index and fetched, and the ways of the Wayback Machine."""

import json
import re
from urllib.parse import parse_qsl, quote_plus, urlsplit

import pytest

from recrawl import RecrawlError
from recrawl.archives import files
from recrawl.archives.remote import cdx
from recrawl.cli.summary import summary
from recrawl.errors import TryAgain
from recrawl.terminal import amount_of_bytes
from tests.archives.remote.services import ARCHIVE, MODEL, STORE
from tests.archives.remote.test_same_network import INDEX, PLAIN, QUICK
from tests.archives.writing import A, build, choose, html
from tests.simulated.server import Reply

WAYBACK = f"cdx:{ARCHIVE}/cdx/search/cdx"


def fetch(job, source, urls=None, **given):
    return choose(job, source, urls, **job.defaults | QUICK | given)


def records_asked(web):
    return [it for it in web.log if ".warc.gz" in it.url]


def test_only_what_was_announced_is_fetched_and_nothing_twice(job, web, front, store, capsys):
    urls = [url for url, spot in MODEL.spots.items() if spot.kind == "page"]
    fetch(job, INDEX, urls[:40])
    spans = [re.findall(r"\d+", it.headers["Range"]) for it in records_asked(web)]
    size = amount_of_bytes(sum(int(last) + 1 - int(first) for first, last in spans))
    assert f"Fetching 40 records of {size} in {len(spans)} requests" in capsys.readouterr().err
    assert len(spans) < 10
    for name, offset, length in job.sql("SELECT warc_file, warc_offset, warc_length FROM pages"):
        assert (store.root / name).read_bytes()[offset:][length:][:2] in (b"\x1f\x8b", b"")
    web.log.clear()
    assert set(fetch(job, INDEX, urls[:41]).results()) == set(urls[:41])
    assert (len(records_asked(web)), len(web.log)) == (1, 2)
    assert set(fetch(job, INDEX, urls[:5]).results()) == set(urls[:5])


def test_a_wider_slice_fetches_what_is_new_and_a_narrower_one_leaves_out(job, web, front, capsys):
    few = set(fetch(job, INDEX, archive_sites="host.example/@ann").results())
    assert few == {"https://host.example/@ann", "https://host.example/%40Ann/1"}
    assert len(fetch(job, INDEX, archive_sites="host.example").results()) == 3
    assert re.findall(r"Fetching (\d+)", capsys.readouterr().err) == ["2", "1"]
    assert set(fetch(job, INDEX, archive_sites="host.example/@ann").results()) == few


@pytest.mark.parametrize("part", ["cluster.idx", "cdx-00000.gz", ".warc.gz"])
def test_a_failed_request_is_no_missing_capture(job, front, part):
    for status, error in (
        (404, RecrawlError),
        (503, TryAgain),
        (403, TryAgain),
        (200, RecrawlError),
    ):
        front.fault = lambda it, asked, n=status: Reply("<p>", n) if part in asked.url else it
        with pytest.raises(error, match=f"{STORE}.*{part}"):
            fetch(job, INDEX, ["https://host.example/@ann"], outage_patience=0.05, retries=0)
    front.fault = lambda reply, _: reply
    assert len(fetch(job, INDEX, ["https://host.example/@ann"]).results()) == 1


def test_what_cannot_be_asked_is_refused(job, front):
    assert files.absolute("wayback") == files.absolute(
        "cdx:https://web.archive.org/cdx/search/cdx/"
    )
    for source, given, words in (
        ("cdx:archive.example/cdx", {}, "begins with https://"),
        (f"{STORE}/*.warc.gz", {}, "cannot be listed"),
        ("commoncrawl:2024", {}, "a crawl's name"),
        (INDEX, {}, "by --urls or --archive-sites"),
        ("commoncrawl:CC-MAIN-1999-01", {"archive_sites": ".lu"}, "cluster.idx answers 404"),
        (INDEX, {"archive_sites": ".lu"}, "has no capture of .lu"),
    ):
        with pytest.raises(RecrawlError, match=words):
            fetch(job, source, **given)


@pytest.mark.slow
def test_an_answer_that_pywb_has_cut_is_asked_for_in_halves(job, web, front, pywb, monkeypatch):
    monkeypatch.setattr(cdx, "LIMIT", 5)
    monkeypatch.setattr(cdx, "_ROUND", 5)
    assert len(fetch(job, PLAIN, archive_sites="old.example").results()) == 10
    assert not [url for url in web.requested() if url.endswith(".png")]


class Wayback:
    """As its manual and its clients describe it. A capture is a status, a body and headers."""

    def __init__(self, web, captures):
        self.captures, self.broken, web.stand_in = captures, {}, self._reply

    def _reply(self, request):
        if found := re.fullmatch(rf"{ARCHIVE}/web/(\d+)id_/(.*)", request.url):
            return self.broken.get(found[1]) or self._replay(*found.groups())
        asked = dict(parse_qsl(urlsplit(request.url).query))
        if reply := self.broken.get(asked["url"]):
            return reply
        if "withheld" in asked["url"]:
            return Reply("org.archive.wayback.exception.AdministrativeAccessControlException", 403)
        key = re.compile(r"^https?://(www\.)?|:80|/$").sub
        rows = [
            [date, url, "text/html", str(status), "99"]
            for (date, url), (status, *_) in self.captures.items()
            if asked["matchType"] != "exact" or key("", url) == key("", asked["url"])
        ]
        start = int(asked.get("resumeKey", "at, 0").removeprefix("at, "))
        more = [[], [quote_plus(f"at, {start + 2}")]] * (start + 2 < len(rows))
        names = [["timestamp", "original", "mimetype", "statuscode", "length"]] * bool(rows)
        return Reply(json.dumps(names + rows[start : start + 2] + more))

    def _replay(self, date, url):
        status, body, headers = self.captures[date, url]
        moved = {"Location": f"/web/{date}id_/{headers['Location']}"} if status > 300 else {}
        if moved and headers["Location"].startswith("https"):  # It skips a redirect to itself.
            return Reply(status=302, headers=moved)
        own = {f"X-Archive-Orig-{it}": text for it, text in ({"Server": "x"} | headers).items()}
        own |= {
            "Memento-Datetime": f"Fri, 01 Jan {date[:4]} 00:00:00 GMT",
            "X-Robots-Tag": "noindex",
        }
        return Reply(body, status, own | moved | {"Link": f'<{url}>; rel="original"'})


def at(year, url):
    return f"{year}0101000000", url


@pytest.fixture
def wayback(web):
    return Wayback(
        web,
        {
            at(2012, "http://a.example:80/"): (200, html("/2012"), {}),
            at(2016, "http://a.example:80/"): (200, html("/b"), {"Link": "</c>; rel=canonical"}),
            at(2020, f"{A}/"): (301, "", {"Location": "https://a.example/"}),
            at(2021, "https://a.example/"): (200, html("/2021"), {}),
            at(2015, f"{A}/b"): (302, "", {"Location": f"{A}/c?d"}),
            at(2014, f"{A}/c?d"): (200, html("/"), {}),
        },
    )


def test_a_list_as_it_was_in_some_year(job, web, wayback):
    urls = ["https://a.example/", f"{A}/b", f"{A}/never", "http://withheld.example/"]
    fetch(job, WAYBACK, urls, archive_until=2016, delay=0.04)
    assert job.sql("SELECT url, detail, year(fetched_at), noindex FROM pages ORDER BY url") == [
        (f"{A}/", "html", 2016, False),
        (f"{A}/b", "http_redirect", 2015, False),
        (f"{A}/c?d", "html", 2014, False),
        *((url, "not_archived", None, None) for url in urls[2:]),
        ("https://a.example/", "presumed_redirect", 2016, False),
    ]
    assert job.sql("SELECT canonical_url FROM pages WHERE url = ?", f"{A}/") == [(f"{A}/c",)]
    assert sum("id_" in url for url in web.requested()) == 3
    queries = [request for request in web.log if "/cdx?" in request.url]
    assert queries[4].started - queries[0].ended >= 3 * 2.5 * 0.04
    fetch(job, WAYBACK, [f"{A}/"], archive_until="none", delay=0)
    assert job.links(f"{A}/") == ["https://a.example/"]
    assert job.links("https://a.example/") == ["https://a.example/2021"]


def test_a_capture_that_is_not_replayed_gives_way_or_is_unknown(job, wayback):
    elsewhere = Reply(status=302, headers={"Location": f"/web/20120101000000id_/{A}/"})
    wayback.broken = {"20160101000000": elsewhere, "20140101000000": Reply(status=503)}
    given = {"archive_sites": "a.example", "archive_until": 2016, "outage_patience": 0.05}
    with pytest.raises(TryAgain, match="answers 503"):
        fetch(job, WAYBACK, **given)
    fetch(job, WAYBACK, accept_failures=True, **given)
    assert job.links(f"{A}/") == [f"{A}/2012"]
    assert job.results()[f"{A}/c?d"] == ("failed", "bad_response")
    wayback.broken = {}
    fetch(job, WAYBACK, retry=True)
    assert (job.links(f"{A}/"), job.links(f"{A}/c?d")) == ([f"{A}/b"], [f"{A}/"])


def test_what_has_failed_is_not_missing_and_can_be_asked_again(job, web, wayback):
    urls = [f"{A}/", "https://a.example/c?d", f"{A}/b"]
    wayback.broken = {urls[0]: Reply(status=414), urls[2]: Reply("[]")}
    wayback.broken["20140101000000"] = Reply(status=404)
    build(job, WAYBACK, urls, **job.defaults | QUICK, archive_until=2016)
    assert "not replayed 2 captures" in summary(job.run)
    reasons = job.sql("SELECT reason FROM listed ORDER BY line")
    assert reasons == [("bad_response",), ("bad_response",), ("not_archived",)]
    for asked in (6, 0):
        wayback.broken, web.log = {}, []
        results = fetch(job, WAYBACK, urls, retry=True).results()
        assert [results[url][0] for url in urls] == ["ok", "redirect", "redirect"]
        assert len(web.log) <= asked + 1


def test_a_ban_is_waited_out(job, wayback):
    wayback.broken["20160101000000"] = Reply(status=403)
    with pytest.raises(TryAgain, match="answers 403"):
        fetch(job, WAYBACK, [f"{A}/"], archive_until=2016, outage_patience=0.05)


def test_an_archive_that_replays_nothing_stops_the_run(job, web):
    wayback = Wayback(web, {at(2016, f"{A}/{n}"): (200, "", {}) for n in range(10)})
    wayback.broken["20160101000000"] = Reply(status=404)
    with pytest.raises(RecrawlError, match=r"answers 404.*accept-failures"):
        fetch(job, WAYBACK, archive_sites="a.example", retries=0, retry_delay=0)
