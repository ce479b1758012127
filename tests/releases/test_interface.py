"""A program that was written against a release finds every name, flag and default that it used."""

from functools import cache

from tests.releases.interface import interface

today = cache(interface)
_CHANGED = {"luigi --network-identity", "luigi --network-drop"}


def test_every_public_name_is_as_released(release):
    released = release.said("interface")
    assert released["luigi --crawl-delay"] == ["1.0"]
    # CHANGELOG.md has the upgrade step for these two defaults.
    released |= {name: today()[name] for name in released.keys() & _CHANGED}
    assert released.keys() - today().keys() == set()
    assert {name: today()[name][: len(then)] for name, then in released.items()} == released
