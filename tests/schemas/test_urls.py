"""SQL takes a URL apart as Python does."""

from itertools import product

import pytest

from recrawl.storage import database, scripts
from recrawl.web import urls

HOSTS = [
    "a",
    "a.example",
    "a-b.example",
    "www.a.example",
    "a.example.",
    "127.0.0.1",
    "[::1]",
    "ö.de",
]
PATHS = ["/", "/a", "/a/", "//a:1/b", "/?to=http://b.example:1/c", "/ü", "/a!"]
URLS = {
    urls.canonical("".join(parts))
    for parts in product(["http://", "https://"], HOSTS, ["", ":80", ":443", ":9", ":8080"], PATHS)
}


@pytest.fixture
def db(tmp_path):
    with database.connect(tmp_path, 2**28) as db:
        scripts.run(db, "recrawl.schemas", "urls")
        db.execute("CREATE TABLE urls AS SELECT unnest(?) AS url", [list(URLS)])
        yield db


@pytest.mark.parametrize("part", ["host_of", "origin_of", "path_of"])
def test_each_part(db, part):
    found = dict(db.execute(f"SELECT url, web.{part}(url) FROM urls").fetchall())
    assert found == {url: getattr(urls, part)(url) for url in URLS}


def test_the_order_of_nodes(db):
    ordered = db.execute("FROM urls ORDER BY web.sort_key(url, web.host_of(url))").fetchall()
    assert [url for (url,) in ordered] == sorted(URLS, key=urls.sort_key)


@pytest.mark.parametrize("depth", [1, 2])
def test_folders(db, depth):
    found = dict(db.execute(f"SELECT url, web.folder_of(url, {depth}) FROM urls").fetchall())
    assert found == {url: urls.folder_of(url, depth) for url in URLS}
    assert urls.folder_of("http://a.example/x/y/z/?a/b", depth) == "/x/y/"[: 2 * depth + 1]
