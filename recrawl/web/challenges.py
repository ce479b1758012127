"""Knows the pages by which bot filters and proof-of-work gates ask for proof of a browser."""

import re
from collections.abc import Mapping

import stringzilla

MAX_BYTES = 256 * 1024
MAX_LINKS = 8
"""A page that answers 200 and is larger, or has more links, is taken to be real without a look."""

_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated", "sg-captcha")
_ACTIONS = frozenset(["challenge", "captcha"])
_FASTLY = b"/_fs-ch-1T1wmsGaOgGaSxcX/"  # The folder is the same on every site.
# Several vendors also put scripts and styles into real pages. None of these signs occurs in those.
_SIGNS = {
    "Cloudflare": (b"_cf_chl_opt", b"__cf_chl_", b"cf-browser-verification", b'"challenge-form"'),
    "Akamai": (
        b"sec-if-cpt-container",
        b'"sec-cpt-if"',
        b"/_sec/cp_challenge/ak-challenge",
        b"bm-verify=",
        b'"bm-verify"',
    ),
    "AWS WAF": (b"window.gokuProps",),
    "DataDome": (b".captcha-delivery.com/c", b".captcha-delivery.com/i"),
    "DDoS-Guard": (b"/ddos-guard/js-challenge", b"check.ddos-guard.net/check.js"),
    "Fastly": (_FASTLY + b"assets/styles.css", _FASTLY + b"errors.js", _FASTLY + b"script.js"),
    "HUMAN": (b"px-captcha",),
    "Imperva": (b"/_Incapsula_Resource?CWUDNSAI", b"/_Incapsula_Resource?SWUDNSAI"),
    "SiteGround": (b"/.well-known/sgcaptcha/",),
    "Sucuri": (b"sucuri_cloudproxy_js",),
    "Anubis": (b"anubis_challenge", b"/.within.website/x/cmd/anubis/static/js/main"),
    "go-away": (b"/go-away/cmd/go-away/challenge/",),
    "haproxy-protection": (b"/.basedflare/js/challenge",),
}
_ALL_SIGNS = [sign for signs in _SIGNS.values() for sign in signs]
# A quiz may have such a form too, but it is not served as an error.
_ONLY_IN_ERRORS = (b'"challenge-form"',)
# Real pages may load this script or quote these words, but have more than this to show.
_TINY, _IN_TINY = 400, re.compile(rb"/_Incapsula_Resource\?|The requested URL was rejected\.")
_MAY_ACT = re.compile(rb"<(?:script|iframe|form|meta http-equiv=.refresh)")


def is_in_headers(headers: Mapping[str, str]) -> bool:
    return not _ACTIONS.isdisjoint(map(headers.get, _HEADERS))


def is_in_body(body: bytes, is_error: bool) -> bool:
    """A sign counts in a tag or a script, and not in a link or the text of a page about it."""
    if len(body) <= _TINY and _IN_TINY.search(body):
        return True
    if not (is_error or _MAY_ACT.search(body)):
        return False
    for sign in _ALL_SIGNS:
        place = stringzilla.find(body, sign)
        if place >= 0 and (is_error or sign not in _ONLY_IN_ERRORS) and _is_markup(body, place):
            return True
    return False


def _is_markup(body: bytes, place: int) -> bool:
    is_in_link = body.startswith(b"<a ", body.rfind(b"<", 0, place))
    return not is_in_link and any(
        body.rfind(opening, 0, place) > body.rfind(closing, 0, place)
        for opening, closing in ((b"<", b">"), (b"<script", b"</script"))
    )
