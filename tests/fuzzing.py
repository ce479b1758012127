"""For each parser of our own, a function that takes any bytes, and some inputs to start from.

A function returns if the parser has read the bytes, or refused them with a message. It raises on
any other error, and on a result that breaks the parser's promises. benchmarks/fuzz.py drives them.
"""

import gzip
import json
import struct
from contextlib import suppress
from functools import cache, partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import msgspec
import numpy as np
import zstandard

from recrawl import Network, RecrawlError
from recrawl.archives import captures, containers, messages
from recrawl.archives.records import Record, records
from recrawl.checkpoints import journal
from recrawl.exchange.reading import loading
from recrawl.exchange.reading.layout import Layout
from recrawl.graph.file.codec import BlockEncoder
from recrawl.graph.file.container import ContainerWriter, Shape
from recrawl.lists import formats
from recrawl.search import syntax
from recrawl.settings import ListSettings
from recrawl.web import robots, sitemaps
from recrawl.web.limits import BodyLimits
from recrawl.web.markup import content
from recrawl.web.pages import read_page
from recrawl.web.responses import judge_page
from recrawl.web.urls import canonical
from tests import tag_soup
from tests.archives import writing

A = "http://a.example"
_LIST_NAMES = ("list.txt", "list.csv", "list.jsonl")
_CUT = b"\xfe\xfe"
_SHAPE = struct.Struct("<QQIII")


def robots_txt(data, folder):
    rules = robots.parse(data)
    matcher = robots.Matcher.of(rules)
    assert rules.crawl_delay >= 0
    assert len(matcher.disallow.split()) == len(rules.disallow)
    assert (matcher.allow + matcher.disallow).isascii()
    for path in ("/", "/a/b.php?c=%2F*$", "/" + "a" * 8000):
        assert matcher.permits(path) or rules.disallow
    _check_urls(robots.sitemaps(data, f"{A}/robots.txt").split())


def sitemap(data, folder):
    found = sitemaps.read(f"{A}/sitemap.xml", data)
    _check_urls(found.pages + found.sitemaps)
    content.of_xml(data).text.encode()


def url_list(data, folder):
    """The first byte chooses the file's name and the settings."""
    choice = data[0] if data else 0
    path = folder / _LIST_NAMES[choice % 3]
    path.write_bytes(data[1:])
    column, priority = (None, "0", "1", "url")[choice >> 2 & 3], (None, "2")[choice >> 4 & 1]
    with suppress(RecrawlError):
        for entry in formats.entries(path, ListSettings(column, priority), _database(), folder):
            _check_urls([entry]) if isinstance(entry, str) else entry.text.encode()


def edge_file(data, folder):
    (path := folder / "edges").write_bytes(data)
    for view, load in (
        ("given_edges", partial(loading.load_edges, flags=Layout())),
        ("given_nodes", loading.load_nodes),
    ):
        with suppress(RecrawlError), _database().cursor() as db, TemporaryDirectory() as scratch:
            load(db, [path], "utf-8", Path(scratch))
            for first, second, *_ in db.execute(f"FROM {view}").fetchall():
                for cell in (first, second) if second or view == "given_edges" else [first]:
                    is_id = isinstance(cell, int) and 0 <= cell < 2**31 - 1
                    assert is_id or (cell and not {"\t", "\n"} & set(cell))


def archive(data, folder):
    (path := folder / "archive").write_bytes(data)
    for member in containers.members(path.name, path.open("rb"), folder, lambda _: None):
        for record in records(member.stream(lambda _: None), 2**16):
            if isinstance(record, Record):
                assert 0 <= record.offset < member.size
                if isinstance(capture := captures.meaning(record), captures.Capture):
                    response = messages.response_of(capture.record, BodyLimits(999, True, True))
                    detail = judge_page(capture.url, response)
                    page = read_page(capture.url, detail, response, now=capture.at)
                    _check_urls([page.url, *page.links])
                    msgspec.json.encode([page, capture.id, response.head])


def query(data, folder):
    text = data.decode(errors="surrogateescape")
    with suppress(syntax.QueryError):
        repr(syntax.parse(text)).encode()
        syntax.is_plain(text)


def journal_file(data, folder):
    (path := folder / "journal").write_bytes(data)
    journal.salvage(path, folder / "salvaged")
    kept = (folder / "salvaged").read_bytes()
    assert data.startswith(kept)
    assert all("row" in json.loads(line.decode()) for line in kept.split(b"\n")[:-1])
    assert kept[-1:] in (b"", b"\n")


def network_file(data, folder):
    """The bytes are a file as it is, and also the parts of one, which get their checksums here."""
    for whole in (data, _assembled(data)):
        (path := folder / "network.rcg").write_bytes(whole)
        with suppress(RecrawlError), Network.open(path) as network:
            for node in range(min(network.num_nodes, 3)):
                successors = network.successors(node)
                assert successors == sorted(set(successors))
            for sources, targets in network.edge_arrays():
                ends = np.concatenate([sources, targets])
                assert ((ends >= 0) & (ends < network.num_nodes)).all()
            network.ids([f"{A}/1", "no URL"])
            assert len(list(network.urls())) == network.num_nodes


def _assembled(data):
    """From a shape, and then an edge block's four streams and the URL blocks, with cuts between."""
    shape, streams = data[: _SHAPE.size].ljust(_SHAPE.size), data[_SHAPE.size :].split(_CUT)
    frames = [zstandard.compress(stream, 1) for stream in islice(streams, 9)]
    frames += [b""] * (4 - len(frames))
    writer = ContainerWriter(file := BytesIO())
    writer.add([struct.pack("<4I", *map(len, frames[:4])) + b"".join(frames[:4]), *frames[4:]])
    writer.finish(Shape(*_SHAPE.unpack(shape)))
    return file.getvalue()


def _network_parts():
    encoder = BlockEncoder(0, 3)
    encoder.add(np.array([0, 0, 2]), np.array([1, 2, 0]))
    block = encoder.finish(blocks=1)
    streams, start = [], 16
    for size in struct.unpack_from("<4I", block):
        streams.append(zstandard.decompress(block[start : start + size]))
        start += size
    urls = [f"{A}/0\n{A}/1".encode(), f"{A}/2".encode()]
    return _SHAPE.pack(3, 3, 16_384, 2, 3) + _CUT.join(streams + urls)


@cache
def _database():
    return duckdb.connect(config={"threads": 1, "memory_limit": "256MB"})


def _check_urls(urls):
    for url in urls:
        assert canonical(str(url)) == url, url


_SITEMAP = (
    '<?xml version="1.0" encoding="UTF-8"?><urlset xmlns="x" xmlns:i="i"><!-- c -->'
    f"<url><loc>{A}/?a&amp;b&c</loc><priority>0.5</priority><i:image><i:loc>/i</i:loc></i:image>"
    f"</url><url><loc><![CDATA[{A}/é]]></loc></url></urlset>"
)
_FEEDS = (
    f"<!DOCTYPE rss><rss><channel><item><link>{A}/</link></item></channel></rss>",
    f'<feed><entry><link rel="alternate" href="{A}/"/></entry></feed>',
    f"<s:sitemapindex><s:sitemap><s:loc>{A}/s</s:loc></s:sitemap></s:sitemapindex>",
)
_LISTS = (
    f"# mine\n{A}/1,2\nb.example\nc:old\n<{A}/é> # seen\nhttp://u:p@[::1]:81/%7e\n",
    f'Export;\nTitle;URL;priority\n"a ""b""\nc";"{A}/";0,5\n#1;www.b.example;2\n',
    f"{A}/\t1\n{A}/2\t2\n",
    f'{{"url": "{A}/", "priority": 1e3}}\n"{A}/2"\n',
    f" CDX N b a m s\nexample,a)/ 20200101000000 {A}/ text/html 200\n",
    f'!meta 0 {{}}\nexample,a)/ 20200101000000 {{"url": "{A}/"}}\n',
    _SITEMAP,
    *_FEEDS,
)
_EDGES = (
    "# Undirected graph\n0\t1\n1\t2 # the last\n",
    f'Source,Target,Type,Weight\n{A}/,"{A}/1,2",Undirected,1.0\n',
    "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n1 2 0.5\n2 3 1e-1\n",
    '"from" "to"\n"1" 0 1\n"2" 1.0e+00 1 {}\n',
    f",id,url,title\n0,0,{A}/,x\n1,1,b,y\n",
    "from_host,to_host,links\na.example,B.example,3\nann,bob,1\n",
)
_ROBOTS = (
    "\ufeffUser-agent: recrawl\nUser-agent: *\nCrawl-delay: 1.5 # c\nDisallow: /a*b$\n"
    f"Allow: /%7e/é?x=%2A\r\nSitemap: /s.xml\nsitemap: {A}/t\n"
)
_QUERIES = (
    'title:"the moon" OR (netz* -a NEAR/3 b) NOT "x y*"~5',
    "site:*.a.example lang:de type:audio after:2020-01-02 before:2021 url:a%20b AND anchor:c",
)
_CHUNKED = writing.http(b"b\r\n<a href=/1>\r\n0\r\n\r\n", Transfer_Encoding="chunked")
_RECORDS = [writing.record("response", A, _CHUNKED, Record_ID="<a>")] * 2
_LINKS = {"Head": {"Title": "t", "Base": "/b/"}, "Links": [{"path": "A@/href", "url": "x"}]}
_ARCHIVES = [
    b"".join(_RECORDS),
    writing.gzipped(_RECORDS),
    writing.wacz({"a.warc": _RECORDS[0]}),
    b"".join(
        writing.arc({A: writing.http(gzip.compress(b"<p>", mtime=0), Content_Encoding="gzip")})
    ),
    writing.wat(A, metadata=_LINKS),
]
_JOURNAL = b"".join(journal._line(json.dumps({"n": n}).encode()) for n in range(3))

TARGETS = {
    "pages": (tag_soup.check, tag_soup.SEEDS),
    "robots": (robots_txt, [_ROBOTS.encode()]),
    "sitemaps": (
        sitemap,
        [
            *(text.encode() for text in (_SITEMAP, *_FEEDS, f"{A}/1\r\n{A}/2")),
            _SITEMAP.encode("utf-16"),
            gzip.compress(_SITEMAP.encode(), mtime=0),
        ],
    ),
    "lists": (url_list, [bytes([n]) + text.encode() for text in _LISTS for n in (0, 1)]),
    "edges": (edge_file, [text.encode() for text in _EDGES]),
    "archives": (archive, _ARCHIVES),
    "queries": (query, [text.encode() for text in _QUERIES]),
    "journals": (journal_file, [_JOURNAL]),
    "network": (network_file, [_network_parts(), _assembled(_network_parts())]),
}
