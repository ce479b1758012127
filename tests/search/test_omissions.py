"""`recrawl search` says what the index leaves out. The explorer's tests have all the reasons."""

import json

from recrawl.cli import main
from recrawl.search import omissions
from recrawl.search.engine import Answer, Engine
from tests.search.conftest import A, B


def test_the_command_gives_the_reason_apart_from_the_results(indexed, capsys):
    def search(*words):
        assert main(["search", "--workdir", str(indexed.root), *words]) == 0
        return capsys.readouterr()

    out, err = search("--json", f"{A}/french")
    assert (json.loads(out), "--search-languages de,en,fr" in err) == ([], True)
    assert "says noindex" in search(f"{A}/hidden").err
    assert "says noindex" in search("www.a.example/hidden").err
    assert "has not fetched" in search(f"{A}/never").err
    assert "the 1 page in the language fr" in search("lang:fr").err
    out, err = search(f"{B}/copy")
    assert (f"also at {B}/copy" in out, f"a duplicate, and {A}/copy stands" in err) == (True, True)
    assert search(f"{A}/run").err == search(f"{B}/stream").err == ""


def test_an_index_that_names_no_duplicates(indexed):
    engine = Engine(indexed)
    [result] = engine.search("ibis").results
    result.duplicates, engine.catalog.named_copies = [], 0
    [advice] = omissions.of_query(engine, "ibis", Answer(1, [result]))
    assert "too old to name duplicates" in advice.words
    page = {"outcome": "ok", "detail": "html", "id": 10**6, "noindex": False}
    assert "either one of many duplicates, or" in omissions.of_page(engine, f"{B}/x", page).words
