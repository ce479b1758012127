"""A look into the text and scripts of a small page, for telling real pages from false ones.

Most pages are too large to be a mere redirect, an empty shell or a bare form, and get no such look.
"""

import re

import turbohtml

from recrawl.schemas.tables import Excerpt
from recrawl.web.links import Resolve
from recrawl.web.markup.content import visible_text

MAX_TEXT = 400
MAX_TEXT_OF_CHECK = 2000
_MAX_SOURCES = 300
_MAX_BARE = 65_536
_FEW_LINKS = 3
_MAX_SCRIPT = 2000
_MAX_WAIT = 5000  # Milliseconds. `stored.moves` allows a timed refresh as long.

_JAVASCRIPT = re.compile(r"|module|.*(java|ecma)script.*", re.IGNORECASE)
_WRITTEN = re.compile(r"""\bsrc=\\?["']((?:https?:)?//[^\s"'\\]+)""")  # As by document.write.
_COMMENT = re.compile(r"/\*.*?\*/|(?<![^\s;{}])//[^\n]*", re.DOTALL)
_MOVE = re.compile(
    r"""(?<![\w.$-])(?<!var\ )(?<!let\ )(?<!const\ )(?:(?:window|document|self|top|parent)\.)*
    location(?:(?:\.href)?\s*=|\.(?:replace|assign)\s*\()\s*
    (?P<quote>["'`])(?P<target>(?:(?!(?P=quote))[^\s$])+)(?P=quote)
    (?:\s*\+\s*(?:\w+\.)?location\.hash)?(?![\ \t]*[^\s;)}"',])(?!\s*\+)""",
    re.VERBOSE,
)
# What makes a later statement wait for a visitor or depend on one.
_CONDITION = re.compile(
    r"\b(?:if|switch|catch)\b|&&|\?\s|click|submit|change|key(?:up|down|press)|mouse|touch"
    r"|confirm|prompt|\.(?:on|one|then)\(|\.on(?!load)\w+\s*="
    r"|addEventListener\(\s*+.(?!load|DOMContentLoaded)",
    re.IGNORECASE,
)
_FUNCTION = re.compile(r"\bfunction\s+(\w+)|\b(?!onload)(\w+)\s*=\s*(?:function\b|\([^()]*\)\s*=>)")
_CONSTANT = re.compile(
    r"""\b(?:var|let|const)\s++(\w++)\s*+=\s*+(?P<literal>(["'`])[^\s"'`]++\3)[ \t]*+[;\r\n]"""
)
_USE = re.compile(r"(\blocation(?:\.\w++)?\s*+[=(]\s*+)(\w++)")
_WAIT = re.compile(r",\s*([^,()]*?)\s*\)(?!\s*[\"'])")


def is_bare(size: int, links: int) -> bool:
    """Whether a page may be a stub, a shell or a lone form. Scripts can make those large."""
    return not links or (links <= _FEW_LINKS and size <= _MAX_BARE)


def of(tree: turbohtml.Document, resolve: Resolve, max_text: int) -> Excerpt:
    sources, code, has_form, unseen = [], [], False, 0
    attributes = on_load = ""
    for element in tree.iter_elements(("html", "script", "body", "form", "button", "noscript")):
        if element.tag == "html":
            attributes = " ".join(element.attrs)[:_MAX_SOURCES]
        elif element.tag == "script":
            if _JAVASCRIPT.fullmatch(element.attr("type") or ""):
                written = _WRITTEN.search(element.text[:_MAX_SCRIPT])
                sources.append(element.attr("src") or (written[1] if written else ""))
                code.append(element.text)
        elif element.tag == "body":
            on_load = element.attr("onload") or ""
        elif element.tag != "noscript":
            has_form = True
        elif not (element.parent and element.parent.closest("noscript")):
            unseen += len(visible_text(element))
    text = visible_text(tree)
    # An onload attribute may call a function that a script has declared.
    code += [f"{''.join(code)};{on_load}"] if on_load else []
    targets = {resolve(target) for target in filter(None, map(script_target, [*code, on_load]))}
    target = targets.pop() if len(targets) == 1 else None
    return Excerpt(
        text=text[:max_text],
        length=max(len(text) - unseen, 0),
        scripts=" ".join(filter(None, sources))[:_MAX_SOURCES] if sources else None,
        root_attributes=attributes,
        has_form=has_form,
        script_target=target if isinstance(target, str) else None,
    )


def script_target(code: str) -> str | None:
    """The literal URL to which a short script sends every visitor within a few seconds, if any."""
    if len(code) > _MAX_SCRIPT or "location" not in code:
        return None
    code = _with_constants(_COMMENT.sub(" ", code))
    if not (move := _MOVE.search(code)) or _CONDITION.search(code, 0, move.start()):
        return None
    if (function := _FUNCTION.search(code, 0, move.start())) and not _is_called(function, code):
        return None
    waits = _WAIT.findall(code) if "setTimeout" in code else ()
    if not all(re.fullmatch("[0-9]{1,9}", wait) and int(wait) <= _MAX_WAIT for wait in waits):
        return None
    return move["target"].replace("\\/", "/")


def _with_constants(code: str) -> str:
    """Put its literal in the place of a variable that gives the location and is set only once."""
    literals = {
        found[1]: found["literal"]
        for found in _CONSTANT.finditer(code)
        if len(re.findall(rf"\b{found[1]}\s*+\+?=", code)) == 1
    }
    return _USE.sub(lambda use: use[1] + literals.get(use[2], use[2]), code) if literals else code


def _is_called(function: re.Match[str], code: str) -> bool:
    """Whether the script starts a named function by a timer, on loading or at its very end."""
    name = function[1] or function[2]
    starts = rf"""setTimeout\(\s*["']?{name}\b|onload\s*=\s*{name}\b|\}}[\s;]*{name}\(\)[\s;]*\Z"""
    return re.search(starts, code) is not None
