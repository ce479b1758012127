"""Serves the pages of web.toml, whose list is urls.txt."""

import threading
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

from recrawl.storage import Run

LIST = Path(__file__).with_name("urls.txt")
SETTINGS = {"crawl.store_text": True, "crawl.delay": 0.2, "crawl.retry_delay": 0.2}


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


@cache
def _pages() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("web.toml").read_text(encoding="utf-8"))


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        page = _pages().get(f"http://{self.headers['Host']}{self.path}", {"status": 404})
        body = page.get("body", "").encode()
        self.send_response(page.get("status", 200))
        self.send_header("Content-Type", page.get("type", "text/html; charset=utf-8"))
        self.send_header("Content-Length", str(len(body)))
        if "location" in page:
            self.send_header("Location", page["location"])
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any, **__: Any) -> None:
        """Requests are not the user's business."""
