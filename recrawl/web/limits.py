"""How much of a body is read."""

from typing import NamedTuple

from recrawl.web.markup.content import is_plain_or_xml
from recrawl.web.responses import Response

MAX_CHAIN_BYTES = 64 * 1024  # The most bytes of certificates that a server has left out.
_SMALL = 64 * 1024  # Any body up to this size is read, which keeps the connection.


class BodyLimits(NamedTuple):
    max_bytes: int
    reads_text: bool
    archives: bool

    def for_body(self, response: Response, whole: int) -> tuple[int, bool]:
        """How many bytes to accept, judging by the headers, and whether to keep them.

        `whole` is the limit for a file that is read whatever its type, and 0 for a page.
        """
        if response.succeeded and (whole or response.may_be_html or self._wants(response)):
            return whole or self.max_bytes, True
        if response.may_be_html and not response.succeeded:  # It may be a challenge.
            return _SMALL, True
        keeps = response.succeeded or self.archives  # Even a small file gets a fingerprint.
        if (length := response.length) is None:
            return 0 if response.succeeded else _SMALL, keeps  # A success may be an endless stream.
        return 0 if length > _SMALL else _SMALL, keeps

    def _wants(self, response: Response) -> bool:
        media_type = response.media_type or ""
        if self.archives:
            return not media_type.startswith(("audio/", "video/"))
        return self.reads_text and is_plain_or_xml(media_type)
