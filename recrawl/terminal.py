"""What the user sees. Messages and the bar go to stderr, and results to stdout."""

import logging
import os
import sys
import time
from pathlib import Path

_CLEAR_LINE = "\r\x1b[K"
_BAR_WIDTHS = (8, 30)

_logger = logging.getLogger("recrawl")


def printable(text: str) -> str:
    """With control codes written out, so that text from the web cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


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


def draw_bar(share: float, text: str) -> bool:
    """Returns False, and draws nothing, if stderr is no terminal."""
    if not _is_interactive():
        return False
    columns = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
    width = min(max(columns - len(text) - 8, _BAR_WIDTHS[0]), _BAR_WIDTHS[1])
    bar = ("#" * int(share * width)).ljust(width, "-")
    line = f"{int(100 * share):3}% [{bar}] {text}"
    print(_CLEAR_LINE + line[:columns], end="", file=sys.stderr, flush=True)
    return True


def clear_bar() -> None:
    if _is_interactive():
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _is_interactive() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        try:
            clear_bar()
            print(prefix + printable(record.getMessage()), file=sys.stderr, flush=True)
        except OSError:  # A closed pipe or terminal must not end a crawl.
            self.handleError(record)


def show_messages(log_file: Path | None = None) -> None:
    """Send the library's messages to stderr, and with more detail to the end of a file."""
    for old in _logger.handlers:
        old.close()
    _logger.handlers = [_Console(logging.INFO)]
    _logger.setLevel(logging.DEBUG)
    _logger.propagate = False
    if log_file:
        formatter = logging.Formatter("%(asctime)sZ %(process)d %(levelname)s %(message)s")
        formatter.converter = time.gmtime
        handler = logging.FileHandler(log_file, encoding="utf-8", errors="replace", delay=True)
        handler.setFormatter(formatter)
        _logger.addHandler(handler)
