"""Registered domains, by the Public Suffix List that tldextract bundles, private part included."""

import re
from functools import lru_cache
from importlib.resources import files

import tldextract

_SPECIAL_SUFFIXES = ("example", "internal", "invalid", "local", "localhost", "test")
_split = tldextract.TLDExtract(
    suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
)


@lru_cache(maxsize=1 << 16)
def domain_of(host: str) -> str:
    """An address is its own domain. Under an unlisted suffix, the last two labels are."""
    host = host.rstrip(".") or host
    parts = _split(host)
    if parts.ipv4 or parts.ipv6:
        return host
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.split(".")[-2:])


def suffix_list_version() -> str:
    snapshot = files("tldextract").joinpath(".tld_set_snapshot").read_text(encoding="utf-8")
    stamp = re.search(r"^// VERSION: (\S+)", snapshot, re.MULTILINE)
    return stamp[1] if stamp else f"as in tldextract {tldextract.__version__}"


def has_known_suffix(host: str) -> bool:
    """One of the Public Suffix List, or one that is set aside for private use."""
    host = host.rstrip(".")
    return bool(_split(host).suffix) or host.rpartition(".")[2] in _SPECIAL_SUFFIXES
