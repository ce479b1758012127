import pytest

from recrawl.web import robots


def permits(content, path):
    return robots.Matcher.of(robots.parse(content.encode())).permits(path)


@pytest.mark.parametrize(
    "content",
    [
        "User-agent: *\nDisallow: /",
        "\ufeffuser-AGENT : * # all\rDISALLOW:/x\r",
        "User-agent: *\nAllow: /\n\nUser-agent: Recrawl/2.0\nDisallow: /x",
        "User-agent: crawl\nUser-agent: recrawler\nAllow: /\nUser-agent: *\nDisallow: /",
        "User-agent: recrawl\nCrawl-delay: 1\nSitemap: /s\nUser-agent: other\nDisallow: /",
        "User-agent: recrawl\nAllow: /y\nUser-agent: b\nAllow: /\nUser-agent: recrawl\nDisallow: /",
        "<html><pre>\nUser-agent: *\n<b>hello</b>\nDisallow: /x\n</pre>",
    ],
)
def test_groups_that_ban_us(content):
    assert not permits(content, "/x")


@pytest.mark.parametrize(
    "content",
    [
        "",
        "Disallow: /",
        "User-agent: *\nDisallow:",
        "User-agent: other\nDisallow: /",
        "User-agent: recrawl\nDisallow:\nUser-agent: *\nDisallow: /",
    ],
)
def test_groups_that_do_not(content):
    assert permits(content, "/x")


@pytest.mark.parametrize(
    ("rules", "allowed", "banned"),
    [
        ("Disallow: /a\nAllow: /a/b", "/a/bc", "/a/c"),
        ("Allow: /a\nDisallow: /a/b", "/a/c", "/a/b"),
        ("Disallow: /a\nAllow: /a\nDisallow: /b", "/a", "/b"),
        ("Disallow: /*.pdf$", "/x.pdf?page=2", "/x.pdf/y.pdf"),
        ("Disallow: /*?", "/x", "/x?"),
        ("Disallow: /A", "/a", "/A"),
        ("Disallow: /é", "/e", "/%C3%A9"),
        ("Disallow: /%7euser/%2f", "/~user//", "/~user/%2F"),
        ("Disallow: /a%2Ab", "/axb", "/a*b"),
        ("Disallow: /?q='", "/?q=", "/?q=%27"),
        ("Disallow: /", "/robots.txt", "/"),
        ("Disallow: /" + "*a" * 200 + "b", "/" + "a" * 5000, "/" + "a" * 5000 + "b"),
    ],
    ids=lambda value: value[:30],
)
def test_the_longest_rule_decides(rules, allowed, banned):
    assert permits(f"User-agent: *\n{rules}", allowed)
    assert not permits(f"User-agent: *\n{rules}", banned)


@pytest.mark.parametrize(("value", "seconds"), [("2.5", 2.5), ("3s", 3), ("-1", 0), ("nan", 0)])
def test_crawl_delay(value, seconds):
    content = f"User-agent: b\nCrawl-delay: 9\nAllow: /\nUser-agent: *\nCrawl-delay: {value}"
    assert robots.parse(content.encode()).crawl_delay == seconds
