"""What the user sees. Messages and the bar go to stderr, and results to stdout."""

import json
import logging
import os
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
"""A spreadsheet runs a cell that begins with one."""

RELAY = "RECRAWL_RELAY"
"""This variable is set in a child process whose parent shows its messages: to `bar` if that parent
can draw one. Each message is then RECORD_START and a line of JSON on stderr."""
RECORD_START = "\x1e"

_NOTEBOOK_COLUMNS = 100
_BAR_WIDTHS = (8, 30)

log = logging.getLogger("recrawl")


def printable(text: str) -> str:
    """Writes out the control codes, so that text from the web cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def is_unicode(text: str) -> bool:
    """Python keeps the bytes of a path or an argument that are not UTF-8 as lone surrogates."""
    return not any("\ud800" <= character <= "\udfff" for character in text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days}d {hours}h"
    if hours:
        return f"{hours}h {minutes:02}m"
    return f"{minutes}m {seconds:02}s" if minutes else f"{seconds}s"


def amount_of_bytes(size: float) -> str:
    power = min(len(f"{size:.0f}") - 1, 12) // 3
    return f"{size / 1000**power:,.{1 if power else 0}f} {('B', 'kB', 'MB', 'GB', 'TB')[power]}"


def labelled(rows: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"{label:<11}{printable(text)}" for label, text in rows)


def under(label: str, texts: Iterable[str]) -> list[tuple[str, str]]:
    """Rows for `labelled`, of which only the first has the label."""
    return [("" if number else label, text) for number, text in enumerate(texts)]


def draw_bar(share: float, text: str) -> bool:
    """Returns False, and draws nothing, if stderr is neither a terminal nor a notebook."""
    if RELAY in os.environ:
        relay(share=share, text=text)
        return os.environ[RELAY] == "bar"
    if not can_draw():
        return False
    columns = _columns() - 1
    width = min(max(columns - len(text) - 8, _BAR_WIDTHS[0]), _BAR_WIDTHS[1])
    bar = ("#" * int(share * width)).ljust(width, "-")
    line = f"{int(100 * share):3}% [{bar}] {text}"
    print(_clear_line() + line[:columns], end="", file=sys.stderr, flush=True)
    return True


def clear_bar() -> None:
    if can_draw():
        print(_clear_line(), end="", file=sys.stderr, flush=True)


def can_draw() -> bool:
    return _is_notebook() or (sys.stderr.isatty() and os.environ.get("TERM") != "dumb")


def _is_notebook() -> bool:
    return type(sys.stderr).__module__.startswith("ipykernel")


def _columns() -> int:
    if _is_notebook():
        return _NOTEBOOK_COLUMNS
    return os.get_terminal_size(sys.stderr.fileno()).columns or 80


def _clear_line() -> str:
    """A notebook knows the carriage return, but no code that erases."""
    return f"\r{' ' * _NOTEBOOK_COLUMNS}\r" if _is_notebook() else "\r\x1b[K"


def say(level: int, text: str) -> None:
    if RELAY in os.environ:
        relay(level=level, text=text)
        return
    prefix = f"{logging.getLevelName(level).lower()}: " if level >= logging.WARNING else ""
    with suppress(OSError):  # A closed pipe or terminal must not end a crawl.
        clear_bar()
        print(prefix + printable(text), file=sys.stderr, flush=True)


def conclude(summary: str) -> None:
    if RELAY in os.environ:
        relay(summary=summary)
    else:
        print(summary, flush=True)


def relay(**fields: object) -> None:
    """Sends a record in one write, so that the records of several processes do not mix."""
    with suppress(OSError):
        os.write(2, f"{RECORD_START}{json.dumps(fields)}\n".encode())


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.levelno, record.getMessage())


class _File(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """A full disk is reported by whatever else meets it."""

    def close(self) -> None:
        with suppress(OSError):
            super().close()


def show_messages(log_file: Path | None = None) -> None:
    """Send the library's messages to stderr, and with more detail to the end of a file."""
    for old in log.handlers:
        old.close()
    log.handlers = [_Console(logging.INFO)]
    log.setLevel(logging.DEBUG)
    log.propagate = False
    if log_file:
        formatter = logging.Formatter("%(asctime)sZ %(process)d %(levelname)s %(message)s")
        formatter.converter = time.gmtime
        handler = _File(log_file, encoding="utf-8", errors="replace", delay=True)
        handler.setFormatter(formatter)
        log.addHandler(handler)
