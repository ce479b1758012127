import gzip
import subprocess

import pytest
from warcio.archiveiterator import ArchiveIterator

from recrawl.crawl.state import warc
from recrawl.web.responses import Response
from tests.driving import BIN
from tests.simulated.server import Reply, page, raw, redirect
from tests.tasks.test_kills import kill_at_request

A = "http://a.example"
HTML = """<meta charset=utf-8><title>Title</title><style>p {}</style><script>no()</script>
<h1>Häu<b>ser</b></h1><p>and<br>more<table><tr><td>a<td>b</table>
<p><a href=/x>One</a> <a href=/x#y>two <i>2</i></a> <a href=/x>One</a> <a href=/y><img alt=Logo></a>
<a href=/z></a><video title=Film><source src=f.webm>No player</video><audio src=/stream></audio>
<picture><source src=p.mp4x></picture><embed src=e.MP3?v=1><embed src=e.swf>"""


def typed(body, media_type):
    return Reply(body, headers={"Content-Type": media_type})


def test_text_anchors_and_media(job, web):
    web.pages |= {
        f"{A}/": Reply(HTML),
        f"{A}/plain": typed("Grüße\n".encode("latin-1") * 20_000, "text/plain; charset=latin1"),
        f"{A}/xml": typed("<a><b>one</b><c><![CDATA[<two>]]></c><d>", "application/atom+xml"),
        f"{A}/pdf": typed("%PDF", "application/pdf"),
        f"{A}/meta": page("/x", head="<meta name=robots content=noindex>"),
        f"{A}/header": page("/x", headers={"X-Robots-Tag": "noindex"}),
        f"{A}/huge": Reply("<b>word</b> " * 60_000),
    }
    job.crawl(web.pages, store_text="true")
    assert dict(job.sql("FROM texts")) == {
        f"{A}/": "Häuser and more a b One two 2 One Logo",
        f"{A}/plain": " ".join(["Grüße"] * 20_000),
        f"{A}/xml": "one <two>",
        f"{A}/huge": " ".join(["word"] * 60_000),
    }
    assert job.sql("FROM anchors") == [
        (f"{A}/", f"{A}/x", "One | two 2"),
        (f"{A}/", f"{A}/y", "Logo"),
    ]
    assert job.sql("SELECT url, kind, label FROM media") == [
        (f"{A}/f.webm", "video", "Film"),
        (f"{A}/stream", "audio", ""),
        (f"{A}/e.MP3?v=1", "audio", ""),
    ]
    assert job.links(f"{A}/meta") == [f"{A}/x"]


def test_by_default_neither_text_nor_archive_is_kept(job, web):
    web.pages[f"{A}/"] = Reply(HTML)
    job.crawl(web.pages)
    assert job.sql("FROM texts") == job.sql("FROM media") == []
    assert not job.workdir.warcs.exists()


def archived(workdir, check=True):
    """Each answer's URL, status, body and reason for being cut, once warcio has checked them."""
    files = sorted(workdir.warcs.glob("recrawl-*[0-9].warc.gz"))
    if check:
        subprocess.run([BIN / "warcio", "check", *files], check=True, timeout=60)
    for path in files:
        gzip.decompress(path.read_bytes())
        with path.open("rb") as file:
            for record in ArchiveIterator(file, check_digests="raise"):
                if record.rec_type == "response":
                    url, cut = map(record.rec_headers.get, ("WARC-Target-URI", "WARC-Truncated"))
                    yield (
                        url,
                        record.http_headers.get_statuscode(),
                        record.content_stream().read(),
                        cut,
                    )


def test_a_warc_has_each_answer_as_a_reader_needs_it(job, web):
    chunked = (
        b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\nX: \xe9\r\n\r\n2\r\nab\r\n0\r\n\r\n"
    )
    web.pages |= {
        f"{A}/gzip": Reply(gzip.compress(b"<p>x"), headers={"Content-Encoding": "gzip"}),
        f"{A}/chunked": raw(chunked),
        f"{A}/moved": redirect("/gone"),
        f"{A}/gone": Reply("Sorry", 404),
        f"{A}/pdf": typed(b"%" * 90_000, "application/pdf"),
        f"{A}/long": Reply(b"x" * 100_001),
        f"{A}/video": typed(b"v" * 90_000, "video/mp4"),
    }
    job.crawl(web.pages, warc="true", max_bytes="100kB")
    assert {url.removeprefix(A): tuple(rest) for url, *rest in archived(job.workdir)} == {
        "/robots.txt": ("404", b"", None),
        "/gzip": ("200", b"<p>x", None),
        "/chunked": ("200", b"ab", None),
        "/moved": ("301", b"", None),
        "/gone": ("404", b"Sorry", None),
        "/pdf": ("200", b"%" * 90_000, None),
        "/long": ("200", b"x" * 100_000, "length"),
        "/video": ("200", b"", "length"),
    }


def test_a_warc_has_the_headers_as_sent_and_a_row_says_where(job, web):
    head = b"HTTP/1.1 200 OK\r\nx-odd:a\r\nX-Name: caf\xe9\r\nX-Last: voil\xc3\xa0\r\n"
    web.pages[f"{A}/"] = raw(head + b"\r\n<p>x")
    [path] = job.crawl(web.pages, warc="true").workdir.warcs.iterdir()
    assert head in gzip.decompress(path.read_bytes())
    [(name, start, size)] = job.sql("SELECT warc_file, warc_offset, warc_length FROM pages")
    assert name == path.name
    assert gzip.decompress(path.read_bytes()[start : start + size]).endswith(b"<p>x\r\n\r\n")


def test_the_warcs_of_a_killed_and_resumed_run_are_valid_and_whole(job, web):
    web.pages |= {f"{A}/{n}": page(f"/{n}") for n in range(40)}
    kill_at_request(job.write_list(web.pages), web, 15, warc="true")
    [torn] = job.workdir.rounds.glob("*/*.warc.gz")
    torn.write_bytes(torn.read_bytes() + gzip.compress(b"WARC/1.0\r\n" * 99)[:-9])
    job.crawl()
    found = {
        url: body.decode() for url, status, body, _ in archived(job.workdir) if status == "200"
    }
    assert found == {url: reply.body for url, reply in web.pages.items()}
    assert len(list(job.workdir.warcs.iterdir())) == 2


@pytest.mark.parametrize("tail", [b"", b"\0" * 99])
def test_a_warc_that_is_cut_anywhere_keeps_its_whole_records(job, tmp_path, tail):
    folder = job.workdir.rounds / "00001"
    folder.mkdir(parents=True)
    writing, ends = warc.WarcWriter(job.workdir, folder, "00001-000"), []
    for number in range(3):
        writing.add(f"{A}/{number}", Response(200, body=b"x", head="HTTP/2 200\r\n\r\n"), now=0)
        [path] = folder.iterdir()
        ends.append(path.stat().st_size)
    whole = path.read_bytes()
    writing.close()
    for cut in [*ends, *range(ends[0], len(whole), 37)]:
        path.write_bytes(whole[:cut] + tail)
        warc.recover(job.workdir, tmp_path)
        kept = (job.workdir.warcs / path.name).read_bytes()
        assert kept == whole[: len(kept)]
        assert len(kept) in ends
        assert len(kept) >= max(end for end in ends if end <= cut)
