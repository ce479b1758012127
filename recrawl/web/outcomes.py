"""The closed set of reasons, each with its outcome and whether another attempt may change it."""

from enum import Enum

OUTCOMES = ("ok", "redirect", "gone", "blocked", "failed", "unreachable")


class Detail(Enum):
    HTML = "html", "ok"
    NOT_HTML = "not_html", "ok"
    SIZE_LIMIT = "size_limit", "ok"
    TRUNCATED = "truncated", "ok", True

    HTTP_REDIRECT = "http_redirect", "redirect"

    NOT_FOUND = "not_found", "gone"
    NO_SUCH_HOST = "no_such_host", "gone", True

    ROBOTS_BAN = "robots_ban", "blocked"
    ROBOTS_DELAY = "robots_delay", "blocked"
    PRIVATE_ADDRESS = "private_address", "blocked"
    BOT_CHALLENGE = "bot_challenge", "blocked"

    HTTP_ERROR = "http_error", "failed"
    BAD_REDIRECT = "bad_redirect", "failed"
    BAD_ENCODING = "bad_encoding", "failed"
    BAD_RESPONSE = "bad_response", "failed"
    BAD_URL = "bad_url", "failed"
    TLS_CERTIFICATE = "tls_certificate", "failed"

    SERVER_ERROR = "server_error", "unreachable", True
    RATE_LIMITED = "rate_limited", "unreachable", True
    TIMEOUT = "timeout", "unreachable", True
    DNS_ERROR = "dns_error", "unreachable", True
    CONNECT_FAILED = "connect_failed", "unreachable", True
    TLS_HANDSHAKE = "tls_handshake", "unreachable", True
    CONNECTION_LOST = "connection_lost", "unreachable", True
    ROBOTS_UNREACHABLE = "robots_unreachable", "unreachable", True

    def __init__(self, label: str, outcome: str, temporary: bool = False) -> None:
        self.label = label
        self.outcome = outcome
        self.temporary = temporary

    @classmethod
    def labelled(cls, label: str) -> "Detail":
        return cls[label.upper()]
