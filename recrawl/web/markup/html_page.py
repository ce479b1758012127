"""What a user's extractor is given."""

from dataclasses import dataclass, field
from functools import cached_property

import turbohtml

from recrawl.web.markup import html


@dataclass(frozen=True)
class HtmlPage:
    url: str
    status: int
    headers: dict[str, str] = field(repr=False)
    """The names are in lower case."""
    body: bytes = field(repr=False)
    """The body after decompression, in the page's own encoding."""
    charset: str | None = None
    """The encoding that the header Content-Type names."""

    @cached_property
    def tree(self) -> turbohtml.Document:
        """The page as a browser parses it. That is done on first use."""
        return html.parse(html.as_html(self.body, self.headers.get("content-type")), self.charset)
