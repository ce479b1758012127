"""recrawl's reading of URLs, refreshes, charsets and robots.txt, against public test suites."""

import argparse
import ast
import html
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import webencodings

from recrawl.web import robots
from recrawl.web.links import LinkResolver
from recrawl.web.markup import html as documents
from recrawl.web.urls import canonical, host_of, normalise_escapes, path_of

Cases = Iterator[tuple[object, object, object]]
"""For each case: what it is, our result and the expected one."""

_STRINGS = r'((?:"(?:[^"\\]|\\.)*"\s*)+)'


def _records(path: Path) -> list[Any]:
    return [case for case in json.loads(path.read_text("utf-8")) if isinstance(case, dict)]


def _well_formed(text: str) -> str:
    """Replaces each half of a surrogate pair that stands alone, as a browser does."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def urls(folder: Path) -> Cases:
    for case in _records(folder / "url/urltestdata.json"):
        expected = None
        if case.get("protocol") in ("http:", "https:"):
            query = "?" if case["href"].partition("#")[0].endswith("?") else ""
            rest = case["pathname"] + (case["search"] or query)
            expected = normalise_escapes(f"{case['protocol']}//{case['host']}{rest}")
        base = (case["base"] or "about:blank").partition("#")[0]
        found = LinkResolver("about:blank", base).resolve(_well_formed(case["input"]))
        yield (case["input"], base), found if isinstance(found, str) else None, expected


def hosts(folder: Path) -> Cases:
    for case in _records(folder / "url/toascii.json"):
        found = canonical(f"https://{case['input']}/x")
        yield case["input"][:60], host_of(found) if isinstance(found, str) else None, case["output"]


def queries(folder: Path) -> Cases:
    for case in _records(folder / "url/percent-encoding.json"):
        for encoding, expected in case["output"].items():
            resolver = LinkResolver("http://a.example/", None, encoding)
            found = str(resolver.resolve("?" + case["input"])).partition("?")[2]
            yield (case["input"], encoding), found, normalise_escapes(expected)


def refreshes(folder: Path) -> Cases:
    for case in _records(folder / "refresh/meta-refresh.json"):
        content = html.escape(case["input"]).replace("\r", "&#13;")
        body = f'<meta charset=utf-8><meta http-equiv=refresh content="{content}">'.encode()
        page = documents.read(body, None)
        resolver = LinkResolver("http://a.example/", page.base, page.encoding)
        found = page.timed_refresh and (
            page.timed_refresh.delay,
            resolver.resolve(page.timed_refresh.target),
        )
        is_valid = case["delay"] is not None
        yield (
            case["input"],
            found,
            (case["delay"], canonical(case["url"], "http://a.example/")) if is_valid else None,
        )


def charsets(folder: Path) -> Cases:
    for path in sorted((folder / "encoding").glob("*.dat")):
        for body, label in re.findall(rb"#data\n(.*?)\n#encoding\n(\S+)", path.read_bytes(), re.S):
            found = documents.read(body, None).encoding
            yield (
                body[:80],
                webencodings.lookup(found).name,
                webencodings.lookup(label.decode()).name,
            )


def robots_rules(folder: Path) -> Cases:
    for path in sorted((folder / "robots").glob("*.textproto")):
        # Each literal becomes one of Python's, with its bytes beyond ASCII escaped.
        source = path.read_bytes().decode("ascii", "backslashreplace")
        for test in re.split(r"robotstxt:\s*", source)[1:]:
            content = _literal_bytes(re.findall(_STRINGS, test)[0])
            for case in re.split(r"testurl:\s*", test)[1:]:
                url, agent = (_literal_bytes(s).decode() for s in re.findall(_STRINGS, case)[:2])
                rules = robots.parse(content, agent)
                path_text = path_of(str(canonical(url or "/", "http://a.example/")))
                permits = robots.Matcher.of(rules).permits(path_text)
                kind = "Google's own" if "GOOGLE_SPECIFIC" in case else "standard"
                yield (path.stem, kind, agent, url), permits, "expected_outcome: ALLOWED" in case


def _literal_bytes(literals: str) -> bytes:
    return b"".join(ast.literal_eval(f"b{s}") for s in re.findall(r'"(?:[^"\\]|\\.)*"', literals))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="with url/, refresh/, encoding/ and robots/")
    folder = parser.parse_args().folder
    for suite in (urls, hosts, queries, refreshes, charsets, robots_rules):
        cases = list(suite(folder))
        misses = [case for case in cases if case[1] != case[2]]
        print(f"{suite.__name__}: {len(cases) - len(misses)} of {len(cases)}")
        for what, found, expected in misses:
            print(f"    {what!a}: {found!a}, not {expected!a}")


if __name__ == "__main__":
    main()
