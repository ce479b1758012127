"""What curl's errors mean. The numbers are those of libcurl-errors(3)."""

from recrawl.crawl.fetches import Fallback
from recrawl.web.outcomes import Detail
from recrawl.web.responses import Response

_NOT_HTTP, _WEIRD_REPLY, _HTTP2, _TLS, _RECEIVE = 1, 8, 16, 35, 56
_CERTIFICATE, _ENCODING, _HTTP2_STREAM = 60, 61, 92

_DETAILS = {
    _NOT_HTTP: Detail.BAD_RESPONSE,
    3: Detail.BAD_URL,
    5: Detail.CONNECT_FAILED,  # The proxy's name.
    6: Detail.DNS_ERROR,
    7: Detail.CONNECT_FAILED,
    _WEIRD_REPLY: Detail.BAD_RESPONSE,
    28: Detail.TIMEOUT,
    _TLS: Detail.TLS_HANDSHAKE,
    _ENCODING: Detail.BAD_ENCODING,  # curl undoes only the transfer's encoding.
    97: Detail.CONNECT_FAILED,  # The proxy's handshake.
    100: Detail.BAD_RESPONSE,  # A header is too large.
}
OURS = {
    2: "curl cannot start a transfer",
    27: "curl has run out of memory",
    77: "The trusted certificates cannot be read. Check crawl.ca_file, or else the system's",
}
"""The errors for which no server can be blamed, in words."""
# The keys are OpenSSL's X509_V_ERR numbers. curl checks the name first, and then leaves a 1.
_CERTIFICATE_DETAILS = {
    1: Detail.TLS_WRONG_HOST,
    2: Detail.TLS_INCOMPLETE_CHAIN,
    10: Detail.TLS_EXPIRED,
    18: Detail.TLS_SELF_SIGNED,
    19: Detail.TLS_SELF_SIGNED,
    20: Detail.TLS_INCOMPLETE_CHAIN,
    21: Detail.TLS_INCOMPLETE_CHAIN,
}
_OLD_TLS = ("protocol version", "unsupported protocol", "too small", "legacy")


def detail_of(code: int, message: str, verify_result: int, response: Response) -> Detail | None:
    """The detail for a curl error, or None if a browser would take the answer as whole."""
    if code == _CERTIFICATE:
        return _CERTIFICATE_DETAILS.get(verify_result, Detail.TLS_CERTIFICATE)
    if code == _TLS and any(words in message for words in _OLD_TLS):
        return Detail.TLS_TOO_OLD
    if code == _RECEIVE and "Too large response headers" in message:
        return Detail.BAD_RESPONSE
    is_open_ended = response.length is None and "transfer-encoding" not in response.headers
    if code == _RECEIVE and response.status and is_open_ended and "close_notify" in message:
        return None
    return _DETAILS.get(code, Detail.CONNECTION_LOST)


def fallback_for(code: int, message: str, response: Response) -> Fallback | None:
    if code in (_HTTP2, _HTTP2_STREAM):
        return Fallback.HTTP1
    if response.error is Detail.TLS_INCOMPLETE_CHAIN:
        return Fallback.CERTIFICATES
    if code == _WEIRD_REPLY and "Content-Length" in message:
        return Fallback.UNCOUNTED
    if response.succeeded and code == _ENCODING:
        return Fallback.UNDECODED
    return None
