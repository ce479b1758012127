"""Reads `noindex` and `nofollow` from <meta name=robots> and from the header X-Robots-Tag."""

from recrawl.web.robots import AGENT

_WITH_A_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")


def of_meta(content: str) -> set[str]:
    words = set(content.lower().replace(",", " , ").replace(":", ": ").split())
    if "none" in words and "max-image-preview:" not in words:
        words |= {"noindex", "nofollow"}
    return words & {"noindex", "nofollow"}


def of_header(lines: str, agent: str = AGENT) -> set[str]:
    """Return the directives that bind this crawler. Each line is one X-Robots-Tag header.

    Within a line, `NAME:` addresses the directives after it to that robot alone.
    """
    found: set[str] = set()
    for line in lines.lower().split("\n"):
        addressed = "*"
        for part in line.split(","):
            name, colon, rest = part.partition(":")
            if colon and name.strip() not in _WITH_A_VALUE and " " not in name.strip():
                addressed, part = name.strip(), rest
            if addressed in (agent.lower(), "*"):
                found |= of_meta(part)
    return found
