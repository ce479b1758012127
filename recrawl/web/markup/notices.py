"""The headings of a page that may say of itself that it is missing, or is yet to be made.

Such a notice often stands in a site's usual frame, where only the page's tree can tell it from a
script, or from an article about it. A hint in the bytes picks the few pages that are worth a tree.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

import stringzilla
import turbohtml

from recrawl.web.markup.content import visible_text

MAX_PROSE = 1600
"""A page with more characters outside its links has something of its own to say."""
HINTS = """
    404|t found|t find|be found|g found|t exist|r exist|longer available|gefunden|existiert
    introuvable|trouvée|existe|encontrada|encuentra|trovata|gevonden|znaleziono|bulunam|найдена
    見つかり|不存在|找不到|찾을 수|hello world|hello-world|hallo welt|hola mundo|hola, mundo
    bonjour tout|ciao mondo|olá, mundo|привет, мир|您好|typecho
    default page|test page|mindblown|coming soon|under construction|maintenance mode
    undergoing maintenance|suspended
""".strip().replace("\n    ", "|").split("|")  # fmt: skip
_HEADINGS = 3
_LONGEST = 300
_HIDDEN = "[hidden], [style*='display:none'], [style*='display: none']"


def is_likely(title: str | None, body: bytes) -> bool:
    headings = b" ".join([*_first(body, b"<h1"), *_first(body, b"<h2")]).decode(errors="ignore")
    text = f"{title} {headings}".lower()
    return any(map(text.__contains__, HINTS)) or stringzilla.find(body, b">404") >= 0


def of(tree: turbohtml.Document) -> str | None:
    """A line for each of the first headings, `h1` first, and for a text that begins with 404."""
    apart = sum(len(visible_text(it)) for it in tree.iter_elements(("a", "select", "noscript")))
    if len(visible_text(tree)) - apart > MAX_PROSE:
        return None
    headings = _texts(chain(tree.iter_elements("h1"), tree.iter_elements("h2")))
    leaves = (it for it in tree.iter_elements(("div", "p", "span", "h3")) if not it.select_one("*"))
    statuses = (text for text in _texts(leaves) if text.startswith("404"))
    lines = [*islice(headings, _HEADINGS), *islice(statuses, 1)]
    return "\n".join(line[:_LONGEST] for line in lines)


def _texts(elements: Iterable[turbohtml.Element]) -> Iterator[str]:
    return filter(None, (visible_text(it) for it in elements if not it.closest(_HIDDEN)))


def _first(body: bytes, tag: bytes) -> Iterator[bytes]:
    start = -1
    for _ in range(_HEADINGS):
        if (start := stringzilla.find(body, tag, start + 1)) < 0:
            return
        yield body[start : start + _LONGEST].partition(b"</h")[0]
