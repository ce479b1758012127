"""The closed set of results that a URL can have.

Each `Detail` belongs to one of the broader `OUTCOMES` and has a meaning to show to users. It is
`temporary` if another attempt may change it.
"""

from enum import Enum

OUTCOMES = ("ok", "redirect", "gone", "blocked", "failed", "unreachable")


class Detail(Enum):
    HTML = "ok", "a whole HTML page"
    NOT_HTML = "ok", "no HTML, so a node without links"
    SIZE_LIMIT = "ok", "cut at crawl.max_bytes, with the links before the cut"
    TRUNCATED = "ok", "the body broke off or ran out of time, with the links so far", True
    NOT_MODIFIED = "ok", "the server says 304, so it is as the previous crawl found it"

    HTTP_REDIRECT = "redirect", "it has moved, by 301, 302, 303, 307 or 308"
    PRESUMED_REDIRECT = "redirect", "it is taken to lead to another scheme or www."

    NOT_FOUND = "gone", "the server says 404 or 410"
    NO_SUCH_HOST = "gone", "the host's name does not exist", True

    ROBOTS_BAN = "blocked", "robots.txt forbids it"
    ROBOTS_DELAY = "blocked", "robots.txt asks for more than crawl.max_crawl_delay"
    PRIVATE_ADDRESS = "blocked", "the host has no public address, and crawl.allow_private is off"
    BOT_CHALLENGE = "blocked", "a bot filter asks for proof of a human or a browser"
    EXCLUDED = "blocked", "crawl.exclude or crawl.exclude_urls names it"
    HOST_CAP = "blocked", "its host has more URLs than crawl.max_pages_per_host"
    BUDGET = "blocked", "the list has more URLs than crawl.max_pages"
    NOT_ARCHIVED = "blocked", "the archives have no capture of it that counts"

    HTTP_ERROR = "failed", "a status that means a lasting error"
    BAD_REDIRECT = "failed", "a redirect to no http or https URL"
    BAD_ENCODING = "failed", "the compressed body cannot be decoded"
    BAD_RESPONSE = "failed", "the answer is not HTTP, or its headers are broken or too large"
    BAD_URL = "failed", "curl refuses the URL"
    PARSER_FAILURE = "failed", "the HTML crashed the parser, or took too much time or memory"
    TLS_EXPIRED = "failed", "a certificate has expired"
    TLS_INCOMPLETE_CHAIN = "failed", "the certificates lead to no trusted authority"
    TLS_SELF_SIGNED = "failed", "the certificate is self-signed"
    TLS_WRONG_HOST = "failed", "the certificate is for another host"
    TLS_TOO_OLD = "failed", "the server's TLS version or keys are obsolete"
    TLS_CERTIFICATE = "failed", "the certificate has some other fault"

    SERVER_ERROR = "unreachable", "the server says 408 or 5xx", True
    RATE_LIMITED = "unreachable", "the server says 429", True
    TIMEOUT = "unreachable", "no answer within crawl.timeout or crawl.connect_timeout", True
    DNS_ERROR = "unreachable", "the look-up of the host's name failed", True
    CONNECT_FAILED = "unreachable", "no connection could be made", True
    TLS_HANDSHAKE = "unreachable", "TLS could not be set up", True
    CONNECTION_LOST = "unreachable", "the server hung up", True
    ROBOTS_UNREACHABLE = "unreachable", "robots.txt could not be read", True
    HOST_DOWN = "unreachable", "given up, as page after page of its host got no answer", True

    def __init__(self, outcome: str, meaning: str, temporary: bool = False) -> None:
        self.label = self.name.lower()
        self.outcome = outcome
        self.meaning = meaning
        self.temporary = temporary

    @classmethod
    def labelled(cls, label: str) -> "Detail":
        return cls[label.upper()]


WHOLE = (Detail.HTML, Detail.NOT_HTML, Detail.SIZE_LIMIT, Detail.NOT_MODIFIED)
"""The pages that have been served, and are not asked for again."""
