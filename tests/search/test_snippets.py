"""A snippet shows the phrase that was asked for, even where other passages have its words more."""

from contextlib import closing

import pytest

from recrawl.search.engine import Engine
from tests.driving import Job
from tests.search.conftest import A, english, index
from tests.simulated.server import Web

DECOY = "The manager has a manager, and so on and on, and in the end that context has a context. "
FILLER = "Nothing in this sentence is of any interest. "


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    texts = (
        DECOY + FILLER * n + "Caf\xe9: use the Context-Manager here. " + FILLER * after
        for n, after in ((0, 0), (9, 0), (9, 9), (900, 9))
    )
    with closing(Web()) as web:
        web.pages |= {f"{A}/{n}": english("Title", text) for n, text in enumerate(texts)}
        job = Job(tmp_path_factory.mktemp("snippets"), web).build(web.pages, store_text="true")
    return Engine(index(job.workdir))


@pytest.mark.parametrize(
    "query",
    [
        *('"context manager"', "context_manager", '"context man*"', '"the context manager"'),
        *('"contexts managers"~1', "managers NEAR/2 context", '"no such" OR "context manager"'),
        *('interest OR (end "context manager")', 'text:"context manager" -"manager context"'),
    ],
)
def test_a_snippet_has_the_phrase(engine, query):
    results = engine.search(query).results
    assert len(results) == 4
    for result in results:
        marked = "".join(f"[{text}]" if is_match else text for text, is_match in result.pieces())
        assert "[Context]-[Manager] here" in marked
        assert len(result.snippet) <= 200
