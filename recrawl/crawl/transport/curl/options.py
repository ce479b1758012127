"""What curl is told: for every request, and for each other way to make one."""

import math
import os
from importlib.metadata import version

import pycurl

from recrawl.crawl.fetches import Fallback
from recrawl.settings import CrawlSettings
from recrawl.web import compression

_LINGER = 5  # Seconds beyond the delay. Each idle connection slows curl's search for a free one.
# With the default, each handshake would begin with a further key, which is proof against quantum
# computers. We send no secret.
_CURVES = "X25519:P-256:P-384:P-521:X448:ffdhe2048:ffdhe3072"
_VERSION = version("recrawl")

_ACCEPT = "Accept: text/html,application/xhtml+xml,*/*;q=0.8"

OF_FALLBACK: dict[Fallback, dict[int, object]] = {
    Fallback.HTTP1: {pycurl.HTTP_VERSION: pycurl.CURL_HTTP_VERSION_1_1},
    Fallback.UNDECODED: {pycurl.ACCEPT_ENCODING: "identity"},
    Fallback.UNCOUNTED: {pycurl.IGNORE_CONTENT_LENGTH: True},
    # curl tells the certificates only of a handshake that succeeds.
    Fallback.CERTIFICATES: {pycurl.SSL_VERIFYPEER: False, pycurl.OPT_CERTINFO: True},
}


def usual_headers(settings: CrawlSettings) -> list[str]:
    given = settings.headers.split(" | ") if settings.headers else []
    has_accept = any(line.lower().startswith("accept:") for line in given)
    return given if has_accept else [_ACCEPT, *given]


def common(settings: CrawlSettings, trusted: str | None) -> dict[int, object]:
    contact = f" (+{settings.contact})" if settings.contact else ""
    options: dict[int, object] = {
        pycurl.USERAGENT: f"{settings.agent}/{_VERSION}{contact}",
        pycurl.HTTPHEADER: usual_headers(settings),
        pycurl.ACCEPT_ENCODING: compression.ACCEPTED,
        pycurl.HTTP_CONTENT_DECODING: False,  # curl's zlib would take half of a page's time.
        pycurl.PROTOCOLS: pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS,
        # Both are set, or the environment would have a say.
        pycurl.PROXY: settings.proxy or "",
        pycurl.NOPROXY: "",
        pycurl.PATH_AS_IS: True,
        pycurl.TIMEOUT_MS: int(settings.timeout * 1000),
        pycurl.CONNECTTIMEOUT_MS: int(settings.connect_timeout * 1000),
        pycurl.BUFFERSIZE: 2**17,  # All transfers share it, and most pages then take one read.
        pycurl.NOSIGNAL: True,
        pycurl.SSL_EC_CURVES: _CURVES,
        pycurl.MAXAGE_CONN: math.ceil(settings.delay) + _LINGER,
    }
    if not settings.proxy:
        options[pycurl.DNS_CACHE_TIMEOUT] = 0  # It only ever sees addresses.
    elif credentials := os.environ.get("RECRAWL_PROXY_AUTH"):
        # The two go apart, since in one value curl would take their percent signs for escapes.
        user, _, password = os.fsencode(credentials).partition(b":")
        options |= {pycurl.PROXYUSERNAME: user, pycurl.PROXYPASSWORD: password}
    if trusted:
        options |= {pycurl.CAINFO: trusted, pycurl.CAPATH: None}
    if settings.insecure_tls:
        options |= {
            pycurl.SSL_VERIFYPEER: False,
            pycurl.SSL_VERIFYHOST: 0,
            pycurl.SSLVERSION: pycurl.SSLVERSION_TLSv1_0,
            pycurl.SSL_CIPHER_LIST: "DEFAULT:@SECLEVEL=0",
        }
    return options
