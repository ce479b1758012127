from fnmatch import filter as matching

import pytest

from recrawl import RecrawlError, settings
from recrawl.crawl.planning.reopening import lifted_refusals
from recrawl.tasks.runtime import config_file
from recrawl.web.outcomes import Detail
from tests.driving import ROOT


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("crawl.max_bytes", "2 MiB", 2 * 2**20),
        ("crawl.max_bytes", "1.5kb", 1500),
        ("crawl.allow_private", "True", True),
        ("crawl.connect_to", "[::1]:80", "[::1]:80"),
        ("crawl.connect_to", "none", None),
    ],
)
def test_good_values(key, text, value):
    assert settings.parse({key: text}) == {key: value}


@pytest.mark.parametrize(
    ("key", "text"),
    [
        ("crawl.delay", "-1"),
        ("crawl.delay", "nan"),
        ("crawl.timeout", "0"),
        ("crawl.connections", "1.5"),
        ("crawl.contact", "me\r\nCookie: x"),
        ("crawl.connect_to", "mirror.example:80"),
        ("crawl.ca_file", "no/such/file"),
        ("crawl.ca_file", __file__),
        ("network.nodes", "all"),
        ("database.memory_limit", "4"),
    ],
)
def test_bad_values(key, text):
    with pytest.raises(RecrawlError, match=f"{key} is .*, but must be"):
        settings.parse({key: text})


def test_luigi_cfg_is_up_to_date():
    assert (ROOT / "luigi.cfg").read_text() == config_file.content(), "Run `make luigi.cfg`"


def test_each_refusal_that_a_setting_lifts_exists():
    patterns = {pattern for setting in settings.DECLARED.values() for pattern in setting.lifts}
    assert patterns
    assert [p for p in patterns if not matching([detail.label for detail in Detail], p)] == []


@pytest.mark.parametrize(
    ("key", "old", "new", "is_lifted"),
    [
        ("crawl.insecure_tls", False, True, True),
        ("crawl.insecure_tls", True, False, False),
        ("crawl.ca_file", None, "ca.pem", True),
        ("crawl.ca_file", "ca.pem", None, True),
        ("crawl.max_pages", None, 5, False),
    ],
)
def test_only_a_looser_value_lifts_a_refusal(key, old, new, is_lifted):
    assert (Detail.TLS_SELF_SIGNED in lifted_refusals({key: (old, new)})) == is_lifted
