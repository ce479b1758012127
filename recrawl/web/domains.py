"""Finds a host's registered domain by tldextract's Public Suffix List, private part included."""

import re
from functools import cache, lru_cache

import tldextract
from tldextract.cache import DiskCache
from tldextract.suffix_list import get_suffix_lists

from recrawl.web.addresses import literal_address

_SPECIAL_SUFFIXES = ("example", "internal", "invalid", "local", "localhost", "test")
_PLAIN_END = re.compile(r"(?:^|\.)((?!xn--)[\w-]++\.([a-z]++))$", re.ASCII)
_split = tldextract.TLDExtract(
    suffix_list_urls=(), cache_dir=None, include_psl_private_domains=True
)


@lru_cache(maxsize=1 << 16)
def domain_of(host: str) -> str:
    """Return a host's registered domain.

    An IP address is its own domain. If the suffix is not listed, the domain is the last two labels.
    """
    host = host.rstrip(".") or host
    if literal_address(host):
        return host
    # The full look-up takes several times as long, and a list may have millions of hosts.
    end = _PLAIN_END.search(host)
    if end and end[1] not in ends_of_rules() and f"*.{end[2]}" not in ends_of_rules():
        return end[1]
    return looked_up(host)


@lru_cache(maxsize=1 << 12)
def platform_of(domain: str) -> str | None:
    """Return the domain of the service that hands out this one, such as `blogspot.com`."""
    if domain.count(".") < 2 or literal_address(domain):
        return None
    owner = _split(domain, include_psl_private_domains=False).top_domain_under_public_suffix
    return owner if owner and owner != domain else None


@cache
def _rules() -> list[str]:
    """`_split.tlds` has them too, but only after building a tree that few hosts need."""
    public, private = get_suffix_lists(DiskCache(None), (), None, fallback_to_snapshot=True)
    return public + private


@cache
def ends_of_rules() -> set[str]:
    """Return the last two labels of every rule. A host that ends otherwise needs no look-up."""
    return {".".join(rule.split(".")[-2:]) for rule in _rules()}


def top_level_domains() -> set[str]:
    return {rule.rpartition(".")[2] for rule in _rules()} | {*_SPECIAL_SUFFIXES}


def host_pattern() -> str:
    """Matches a name in lower case that is a host, in Python and in SQL."""
    ends = "|".join(sorted(filter(str.isascii, top_level_domains())))
    return rf"([a-z0-9_-]+\.)+(xn--[a-z0-9-]+|{ends})\.?|(\d{{1,3}}\.){{3}}\d{{1,3}}"


def looked_up(host: str) -> str:
    """Return the registered domain of a host name, without the shortcut that `domain_of` takes."""
    parts = _split(host)
    if parts.suffix:
        return parts.top_domain_under_public_suffix or host
    return ".".join(host.split(".")[-2:])


def suffix_list_version() -> str:
    return f"as in tldextract {tldextract.__version__}"


def has_known_suffix(host: str) -> bool:
    """Whether a host ends in a public suffix, or in one that is set aside for private use."""
    host = host.rstrip(".")
    return bool(_split(host).suffix) or host.rpartition(".")[2] in _SPECIAL_SUFFIXES
