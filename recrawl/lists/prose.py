"""Finds the URLs in a line or cell that has more than one, or has words or Markdown around them.

A URL may hold commas, brackets and other URLs. So it ends only at a space, at a bracket that it has
not opened, or at a separator that another URL directly follows.
"""

import re
from collections.abc import Sequence

from recrawl.lists.entries import (
    DOI,
    IGNORED,
    MAX_HOST,
    SEPARATOR,
    entry,
    is_url,
    rejected,
    trimmed,
)
from recrawl.schemas.tables import RejectedLine
from recrawl.web.urls import is_plain

_URL = re.compile(
    rf"""(?: (?<![a-z0-9/=?&%.:@+~-]) https?:// [^\s/?\#<>"'`”()|,;\uff0c]++
           | (?<![\w/\\=?&%.:@+~-]) (?P<host>[\w-]++(?>(?:\.[\w-]++)+)) (?!@) (?::\d++)? )
    (?> (?=[/?\#]) (?: =https?://[^\s<>"()&]*+  # A query's value may be a list of URLs.
                     | \((?>(?:[^\s()]|\([^\s()]*+\))*)\) | \[[^\s\[\]]*+\]
                     | (?!{SEPARATOR}) [^\s<>"`”()\[\]\u3002\uff0c] )+ )?""",
    re.IGNORECASE | re.VERBOSE,
)
_DOI = re.compile(rf"(?<![\w/.-]){DOI}[^\s\"]*+")
_SEPARATOR = re.compile(SEPARATOR)
# In Markdown, these are images and links to other files, and then the labels of all other links.
_MARKDOWN = re.compile(
    r"(?:!\[[^\[\]]*+\]\(|\[[^\[\]]*+\]\((?!<?https?://|www\.))[^\s()]*+\)|\[[^\[\]]*+\](?=\()"
)
_LINKED_HEADING = re.compile(r"#++ [^\[]*+\[[^\[\]]*+\]\(https?://")
_ESCAPE = re.compile(r"\\(?=[/_()&*~])")
_REMARK = re.compile(r"\s#(?!\d)")
_WORD = re.compile(r"\b\d*+[^\W\d]")
_FILE = r"\.(?:pdf|html?|aspx?|php|docx?|xlsx?|pptx?|txt|csv|xml|jpe?g|png|gif|zip|mp[34])\b"
_UNFINISHED = rf"(?!\S*(?:{_FILE}|[/,;]) )(?:https?://)?[^\s/]++/\S++ "

# People leave spaces in a URL too. These match a text that is one URL in spite of its spaces.
IN_LINE = re.compile(
    rf"{_UNFINISHED}[^\t]*(?:(?:{_FILE}\?|&\w++=)\S{{0,200}}+|{_FILE}|\w/)", re.IGNORECASE
)
"""In a line, what follows the space must end as a path or query does."""
IN_CELL = re.compile(rf"{IN_LINE.pattern}|{_UNFINISHED}\w.*", re.IGNORECASE)
"""A table has other cells for its remarks, so any word continues the URL."""
IN_VALUE = re.compile(".*", re.DOTALL)
"""A program that writes JSON or Parquet adds no remarks."""


def is_usual(text: str) -> bool:
    """A quick test for one canonical URL, which most of twenty million lines or cells pass."""
    return len(text) <= MAX_HOST and ",h" not in text and ";h" not in text and bool(is_plain(text))


def entries(
    number: int, text: str, scheme: str, whole: re.Pattern[str] | None
) -> Sequence[str | RejectedLine]:
    """Return an entry for each URL in the text, or one that says why it has none.

    `whole` is one of the patterns above, or None if the text is to be one URL whatever it holds.
    """
    if is_usual(text):
        return [text]
    alone = entry(number, text, scheme)
    if isinstance(alone, RejectedLine):
        may_have_others = alone.reason not in IGNORED or bool(_LINKED_HEADING.match(text))
    else:
        has_two = text.count("://") > 1 and _SEPARATOR.search(text)
        may_have_others = bool(has_two) or len(text.split()) > 1 or text[-1] == '"'
    if not (whole and may_have_others):
        return [alone]
    urls = _urls(text := trimmed(text))
    if len(urls) == 1 and text.startswith(urls[0]):
        has_stray_quote = text.count('"') % 2 and text.endswith('"')
        if whole.fullmatch(text) or not (has_stray_quote or len(text.split()) > 1):
            return [alone]
    return [entry(number, url, scheme) for url in urls] or [alone]


def in_cell(
    number: int, text: str, scheme: str, whole: re.Pattern[str]
) -> Sequence[str | RejectedLine]:
    """The same within a row, which counts even if this cell is empty or looks like a comment."""
    found = entries(number, text, scheme, whole)
    is_ignored = isinstance(found[0], RejectedLine) and found[0].reason in IGNORED
    return [rejected(number, text, "no_url")] if is_ignored else found


def _urls(text: str) -> list[str]:
    text = _MARKDOWN.sub(" ", _ESCAPE.sub("", text))
    text = text.replace("&amp;", "&") if " href=" in text else text
    if (first := _URL.search(text)) and (remark := _REMARK.search(text, first.end())):
        text = text[: remark.start()]
    has_only_urls = not _URL.sub("", text).strip(" \t\n,;|")
    first_word = None if "://" in text else _WORD.search(text)
    urls = []
    for found in _URL.finditer(text):
        url = found[0].rstrip(".,;:!?*'|")
        if "\\" in url:  # The parser would take an escape such as JSON's for a folder.
            return []
        if host := found["host"]:  # A word such as Amazon.com may also be a mere name.
            is_first = first_word and found.start() == first_word.start()
            is_address = host.islower() and (is_first or "/" in url or url.startswith("www."))
            if not ((has_only_urls or is_address) and is_url(url)):
                continue
        urls.append(url)
    return urls or [doi.rstrip(".,;") for doi in _DOI.findall(text)]
