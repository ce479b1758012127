"""The templates' filters."""

import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

import flask
from markupsafe import Markup, escape

from recrawl.terminal import counted, duration
from recrawl.web import display

_URL = re.compile(r"(https?://\S+)")  # It may end in any mark, so our sentences put none after it.


def address(path: str, /, **arguments: object) -> str:
    given = {name: value for name, value in arguments.items() if value is not None}
    return f"{path}?{urlencode(given, safe=':/')}" if given else path


def with_args(**changes: object) -> str:
    """The address of this view, with some of its parameters changed."""
    return address(flask.request.path, **flask.request.args.to_dict() | changes | {"token": None})


def page_address(page: Mapping[str, Any]) -> str:
    """A rebuild may give an ID to another page, so it serves only where a name cannot."""
    if page["url"] and not page.get("is_namesake"):
        return address("/page", url=page["url"])
    return f"/page/{page['id']}"


def _site_address(name: str, level: str) -> str:
    if level == "page":
        return address("/page", url=name)
    return address("/site", name=name, level=None if level == "domain" else level)


def _name(url: str | None, length: int = 160) -> str:
    """One that could not be seen is spelt out in escapes."""
    return display.label(display.readable(url or ""), length) or ascii(url or "")[1:-1][:length]


def _linked(text: str) -> Markup:
    """Our own sentence, with a link for each URL in it."""
    link = Markup('<a href="{}" dir="ltr">{}</a>')
    return Markup().join(
        link.format(address("/page", url=part), _name(part))
        if place % 2
        else escape(display.tamed(part))
        for place, part in enumerate(_URL.split(text))
    )


FILTERS: dict[str, Callable[..., Any]] = {
    "n": "{:,}".format,
    "real": "{:.3g}".format,
    "share": lambda share: "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}",
    "colour": "#{:06x}".format,
    "moment": lambda seconds: f"{datetime.fromtimestamp(seconds, UTC):%Y-%m-%d %H:%M:%S}",
    "counted": counted,
    "duration": duration,
    "label": display.label,
    "tamed": display.tamed,
    "name": _name,
    "linked": _linked,
    "page_address": page_address,
    "site_address": _site_address,
    "map_address": lambda site: address("/map", find=site),
    "is_web": lambda url: bool(url) and url.lower().startswith(("http://", "https://")),
}
