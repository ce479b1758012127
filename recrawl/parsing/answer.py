"""What the parser is given."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from recrawl.schemas.tables import Page
from recrawl.web.outcomes import Detail
from recrawl.web.pages import NO_GUARD, Guard, read_page
from recrawl.web.responses import Response
from recrawl.web.robots import AGENT

OnPage = Callable[[Page, float], None]
"""Takes an answer's row, and the time at which that was ready."""


class Answer(msgspec.Struct, frozen=True):
    """The final response for a URL, which has yet to be turned into a row of `pages`."""

    url: str
    detail: Detail
    response: Response
    at: float
    attempts: int = 1
    hops: int = 0
    depth: int = 0
    check_kind: str | None = None
    has_crashed: bool = False
    """A process died while parsing this page."""
    has_body: bool = True
    """It is false if the body is only an outline with the page's links, as from a WAT file."""
    keeps_content: bool = False
    agent: str = AGENT

    @property
    def may_be_page(self) -> bool:
        """Other checks ask for a URL only to learn how its host answers."""
        return self.check_kind not in ("made_up", "short_link")

    def page(self, guard: Guard = NO_GUARD) -> Page:
        return read_page(
            self.url,
            self.detail,
            self.response,
            hops=self.hops,
            depth=self.depth,
            check_kind=self.check_kind,
            keeps_content=self.keeps_content and self.may_be_page,
            agent=self.agent,
            attempts=self.attempts,
            now=self.at,
            guard=guard,
        )

    def as_failure(self) -> Page:
        return replace(self, detail=Detail.PARSER_FAILURE).page()
