"""Serves the sample web to a crawl of one of its own lists, or of a true copy of one."""

import filecmp
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from recrawl.sample import pages
from recrawl.storage import Run

FILES = Path(__file__).with_name("files")
LIST = FILES / "urls.txt"
SETTINGS = {"crawl.store_text": True, "crawl.delay": 0.2, "crawl.retry_delay": 0.2}


def has_list(path: Path) -> bool:
    return path.is_file() and any(filecmp.cmp(path, own, shallow=False) for own in FILES.iterdir())


@contextmanager
def served(run: Run) -> Iterator[Run]:
    """Serve the sample web, and yield the run with settings that send every request to it."""
    # HTTPServer would look up this machine's name.
    with ThreadingTCPServer(("127.0.0.1", 0), _Handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield run.with_crawl_settings(connect_to=f"127.0.0.1:{server.server_address[1]}")
        finally:
            server.shutdown()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        status, headers, body = pages.answer(f"http://{self.headers['Host']}{self.path}")
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Requests are not the user's business."""
