"""One collection of captures, served as Common Crawl and the Wayback Machine serve theirs.

nginx and pywb are real. The simulated web stands before them, for names, TLS, a log and faults.
"""

import gzip
import http.client
import json
import os
import random
import subprocess
import time
from contextlib import closing, contextmanager
from urllib.parse import urlsplit

from benchmarks.nginx import await_listening
from tests.archives.writing import answer, gzipped, page, record
from tests.archives.writing import http as message
from tests.driving import ROOT, free_port
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply

PYWB = ROOT / ".pywb" / "bin"
CRAWL = "CC-MAIN-2020-24"
INDEXES = f"cc-index/collections/{CRAWL}/indexes"
STORE, ARCHIVE = "https://store.example", "https://archive.example"
ODD_URLS = [
    f"http://{rest}"
    for rest in (
        "www2.odd.example/A//b/?Z=1&a=%7E&a",
        "odd.example/%25E2%2582%25AC%20x%23?q=%2F%26",
        "odd.example/x?PHPSESSID=0123456789abcdef0123456789abcdef&b=1",
        "odd.example/(S(abcdefghijklmnopqrstuvwx))/a.aspx",
        "odd.example/wiki/A_(b)",
        "odd.example/?",
        "xn--bcher-kva.odd.example./",
        "192.0.2.7/a",
    )
]
MODEL = GeneratedWeb(3, size=120)


def _records():
    """The generated web, and a site with what a real archive adds. Each has its own second."""
    MODEL.serve_on(served := type("Web", (), {"pages": {}})())
    for url, reply in served.pages.items():
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {name.replace("-", "_"): value for name, value in reply.headers.items()}
        yield record("response", url, message(body, reply.status, **headers))
    old, new = "http://old.example", "https://old.example"
    yield page(f"{old}/", "/then", year=2016)
    yield page(f"{old}/then", "/", "/moved", year=2016)
    yield answer(f"{old}/moved", 302, year=2016, Location="then")
    yield answer(f"{old}/", 301, Location=f"{new}/")
    yield page(f"{new}/", "/a.pdf", "/busy", "/same", "/dir", "/cut", *ODD_URLS, *MODEL.listed[:9])
    yield answer(f"{new}/dir", 301, Location="/dir/")
    yield page(f"{new}/dir/", "../", head='<img src="/a.png">')
    yield answer(f"{new}/a.pdf", body="%PDF", Content_Type="application/pdf")
    yield answer(f"{new}/a.png", body="PNG", Content_Type="image/png")
    yield page(f"{new}/busy", "/", year=2019)
    yield answer(f"{new}/busy", 503)
    yield page(f"{new}/cut", "/dir/", "/same", year=2019)
    yield answer(f"{new}/cut", 302, Location="/cut")
    yield page(f"{new}/same", "/busy", year=2019, Payload_Digest="sha1:SAME")
    yield record("revisit", f"{new}/same", message(Content_Length=None), Payload_Digest="sha1:SAME")
    yield from (
        page(f"https://host.example/{it}", "/@ann", f"{new}/")
        for it in ("@ann", "%40Ann/1", "@anna")
    )
    yield from (page(url, f"{new}/") for url in ODD_URLS)


def write_store(folder):
    """Lays the records out as Common Crawl does, and returns the folder of the WARC files."""
    clock = (time.strftime("T%H:%M:%SZ", time.gmtime(n)).encode() for n in range(86400))
    records = [it.replace(b"T12:00:00Z", next(clock), 1) for it in _records()]
    random.Random(0).shuffle(records)
    (warcs := folder / "crawl-data" / CRAWL / "warc").mkdir(parents=True)
    for number in range(5):
        (warcs / f"{number}.warc.gz").write_bytes(gzipped(records[number::5]))
    names = "".join(f"{path.relative_to(folder)}\n" for path in sorted(warcs.iterdir()))
    (warcs.parent / "warc.paths.gz").write_bytes(gzip.compress(names.encode()))
    write_index(folder, warcs, block=8)
    return warcs


def write_index(folder, warcs, block):
    """pywb's indexer makes the blocks. It lists them in JSON, where cluster.idx has columns."""
    (indexes := folder / INDEXES).mkdir(parents=True)
    options = ["--sort", "--compress", "cdx-00000.gz", "--lines", str(block), "--dir-root", folder]
    command = [PYWB / "cdxj-indexer", *sorted(warcs.iterdir()), *options]
    summary = subprocess.run(command, cwd=indexes, check=True, capture_output=True, text=True)
    with (indexes / "cluster.idx").open("w") as file:
        for number, line in enumerate(summary.stdout.splitlines()[1:], 1):
            key, date, rest = line.split(" ", 2)
            if (place := json.loads(rest))["length"] == 20:  # It may end with an empty block.
                break
            print(
                f"{key} {date}\tcdx-00000.gz\t{place['offset']}\t{place['length']}\t{number}",
                file=file,
            )
    (indexes / "cluster.loc").write_text(f"cdx-00000.gz\t{indexes}/cdx-00000.gz\n")


@contextmanager
def pywb(folder, store):
    """Yields its port. The collection `paged` has the ZipNum index, and `plain` one of its own."""
    index = [PYWB / "cdx-indexer", "-s", "-j", "-r", "-d", store, "-o", "all.cdxj", store]
    subprocess.run(index, cwd=folder, check=True, capture_output=True)
    paged = {"type": "zipnum", "path": f"{store}/{INDEXES}/cluster.idx", "max_blocks": 3}
    indexes = {"plain": f"{folder}/all.cdxj", "paged": paged}
    collections = {
        name: {"index": it, "archive_paths": f"{store}/"} for name, it in indexes.items()
    }
    (folder / "config.yaml").write_text(json.dumps({"collections": collections}))
    command = [PYWB / "wayback", "-b", "127.0.0.1", "-p", str(port := free_port())]
    variables = {key: value for key, value in os.environ.items() if "proxy" not in key.lower()}
    with subprocess.Popen(command, cwd=folder, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            await_listening("127.0.0.1", port)
            yield port
        finally:
            process.kill()


def ask(port, target, headers=()):
    with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request("GET", target, headers=dict(headers))
        got = connection.getresponse()
        kept = {name: got.getheader(name) for name in got.headers}
        body = got.read()
    kept |= {"Transfer-Encoding": None, "Connection": None, "Content-Length": len(body)}
    return Reply(body, got.status, {"Content-Type": None} | kept)


class Front:
    """Hands each request on to its server. `fault` may then change the reply."""

    def __init__(self, web, ports):
        self.fault = lambda reply, request: reply
        self.prefix = ""
        self._ports, web.stand_in = ports, self._reply

    def _reply(self, request):
        if request.host not in self._ports:
            return None
        target = self.prefix * (request.host == "store.example")
        target += request.url.split(urlsplit(request.url).netloc, 1)[1]
        passed = {"Host": request.host} | {
            name: request.headers[name]
            for name in ("Range", "Accept-Encoding")
            if name in request.headers
        }
        return self.fault(ask(self._ports[request.host], target, passed), request)


def troubled(seed):
    """A third of the answers are 503, and a third of the others break off."""
    rng = random.Random(seed)

    def fault(reply, _):
        if (luck := rng.random()) < 1 / 3:
            return Reply("Slow Down", 503)
        if luck < 5 / 9 and reply.body:
            reply.body = reply.body[: rng.randrange(len(reply.body))]
        return reply

    return fault
