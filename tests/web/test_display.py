import pytest
from hypothesis import given
from hypothesis import strategies as st

from recrawl.web.display import label, readable
from recrawl.web.urls import canonical


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("a\n\t b ", "a b"),
        ("a\u202egnp.exe\u2067\u200f\x1b", "agnp.exe"),
        ("Z" + "\u0301\u200b\u0316\u200d" * 30 + "a", "Z\u0301\u0316\u200d\u0301a"),
        ("x" * 1000, "x" * 139 + "…"),
        *((blank * 9, "") for blank in "\u200b\u200d\u2060\ufeff\u3164\u2800\ufe0f\u0301\xa0\xad"),
        *((text, text) for text in ("Tiếng Việt", "བསྒྲུབས", "می\u200cشود", "👩\u200d🔬", "…")),
    ],
)
def test_labels(text, shown):
    assert label(text) == shown


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://xn--mller-kva.example/K%C3%B6ln?q=%D7%90", "http://müller.example/Köln?q=\u05d0"),
        ("xn--mller-kva.example/xn--mller-kva/", "müller.example/xn--mller-kva/"),
        *(
            (f"http://xn--a.example/{path}",) * 2
            for path in (
                "a%2Fb%20%25",
                "K%F6ln",
                "%E2%80%AEexe",
                "%E2%80%8B",
                "%C2%A0",
                "%CC%81" * 9,
            )
        ),
    ],
)
def test_urls(url, shown):
    assert readable(url) == shown


@given(st.text())
def test_a_readable_url_is_the_same_url(path):
    url = canonical(f"http://bücher.example/{path}")
    assert canonical(readable(url)) == url
