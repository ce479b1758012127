"""Runs crawl.extractor on a page, and stops a crawl in which it never works.

Run as a module, this is the process for a page that its lane does not read itself.
"""

import os
import pickle
import sys
from collections.abc import Callable, Mapping
from pathlib import Path

import msgspec

from recrawl.errors import RecrawlError
from recrawl.extras import user_function
from recrawl.parsing.answer import Answer
from recrawl.schemas.tables import Page, Row
from recrawl.terminal import counted, log
from recrawl.web.markup.html_page import HtmlPage

FIRST_PAGES = 20
MAX_BYTES = 2**20
_MAX_ERROR = 500


class Extractor:
    def __init__(self, path: str) -> None:
        self.path = path
        self._function = user_function("crawl.extractor", path)
        self._tracebacks_left = FIRST_PAGES

    def extract(self, answer: Answer) -> tuple[str | None, str | None]:
        """The page's `extra` and its `extra_error`, of which one is None."""
        url, response = answer.url, answer.response
        assert response.status
        page = HtmlPage(
            url, response.status, dict(response.headers), response.body, response.charset
        )
        try:
            return _as_json(self._function(page)), None
        except (Exception, SystemExit) as error:
            if self._tracebacks_left:
                self._tracebacks_left -= 1
                log.debug("The extractor failed on %s", url, exc_info=True)
            return None, _in_words(error)


def is_for_extractor(row: Page, answer: Answer) -> bool:
    is_read = row.outcome == "ok" and not row.reused
    return is_read and answer.may_be_page and answer.has_body and answer.response.is_html


class FirstPages:
    """Watches a lane's rows until the extractor has worked once, in any lane of the workdir."""

    def __init__(self, path: str, mark: Path, record: Callable[[Row], None]) -> None:
        self._record = record
        self._path = path
        self._mark = mark
        self._has_worked = mark.exists()
        self._failures = 0

    def record(self, row: Row) -> None:
        self._record(row)
        if self._has_worked or not isinstance(row, Page):
            return
        if row.extra:
            self._mark.touch()
            self._has_worked = True
        elif row.extra_error:
            self._failures += 1
            if self._failures == FIRST_PAGES and not self._mark.exists():
                raise never_worked(self._path, self._failures, row.url, row.extra_error)


def never_worked(path: str, failures: int, url: str, error: str) -> RecrawlError:
    return RecrawlError(
        f"The extractor {path} has failed on every page so far ({counted(failures, 'page')}). On "
        f"{url}: {error}. The log has the traceback. Mend it, and the same command fetches those "
        "pages again and goes on."
    )


def _as_json(result: object) -> str:
    if not isinstance(result, Mapping | None):
        raise TypeError(f"it returned a {type(result).__name__}, and not a dict or None")
    encoded = msgspec.json.encode(result, enc_hook=_plain)
    if len(encoded) > MAX_BYTES:
        raise ValueError(f"its result has {len(encoded):,} bytes, and {MAX_BYTES:,} are allowed")
    return encoded.decode()


def _plain(value: object) -> object:
    """Makes NumPy's numbers and arrays, and subclasses of `str`, fit for JSON."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, str):
        return "".join(value)
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"its result has a {type(value).__name__}, which JSON cannot hold")


def _in_words(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}"[:_MAX_ERROR]
    return text.encode(errors="backslashreplace").decode()


def _main(answer: str, function: str, *search_path: str) -> None:
    sys.path[:] = search_path
    with os.fdopen(os.dup(1), "wb") as result:
        os.dup2(2, 1)  # What the user's function prints must not get into the result.
        found = Extractor(function).extract(pickle.loads(Path(answer).read_bytes()))
        result.write(msgspec.json.encode(found))


if __name__ == "__main__":
    _main(*sys.argv[1:])
