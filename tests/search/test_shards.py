"""An index in shards answers as one that is whole."""

import random
import shutil
from contextlib import closing

import pytest
from msgspec.structs import replace

from recrawl import RecrawlError
from recrawl.errors import QueryError
from recrawl.search import indexing
from recrawl.search.engine import Engine
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from tests.driving import Job
from tests.search.conftest import A, english, index
from tests.simulated.server import Web

QUERIES = [
    *("Häuser", "the moon", '"full moon"', "gull NEAR petrel", "zork*", "quokka", "ibis"),
    *("Würde Menschen", "Häuser running", "otter NOT anchor:otter", "after:2020-01-01"),
    *("waltz", "type:audio lang:en", "type:video", "NOT nothing"),
]


def in_shards(workdir, folder, pages):
    copy = Workdir(shutil.copytree(workdir.root, folder / "copy"))
    indexing.WRITE_INDEX.revoke(Run.load(copy))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(indexing, "_PAGES_PER_SHARD", pages)
        return Engine(index(copy))


@pytest.fixture(scope="module")
def whole(indexed):
    return Engine(indexed)


@pytest.fixture(scope="module")
def sharded(indexed, tmp_path_factory):
    return in_shards(indexed, tmp_path_factory.mktemp("sharded"), pages=1)


def test_shards_are_few_and_hold_everything(whole, sharded):
    assert (whole.catalog.shards, sharded.catalog.shards) == (1, 8)
    assert replace(sharded.catalog, shards=1, folder=whole.catalog.folder) == whole.catalog


@pytest.mark.parametrize("query", QUERIES)
def test_shards_give_the_same_results(whole, sharded, query):
    def answer(engine):
        total, results, is_loose = engine.search(query, 99)
        unranked = {"score": 0, "snippet": "", "highlights": []}
        shown = {r.url: (replace(r, **unranked), bool(r.highlights)) for r in results}
        return total, shown, is_loose, sorted(engine.best_nodes(query, 99))

    assert answer(sharded) == answer(whole)
    assert answer(whole)[0] > 0


@pytest.mark.parametrize("query", ["english", "type:page"])
def test_paging_runs_through_all_shards_by_score_even_among_ties(sharded, query):
    total, results, _ = sharded.search(query, 99)
    assert [r.score for r in results] == sorted((r.score for r in results), reverse=True)
    pages = [sharded.search(query, 3, offset).results for offset in range(0, total, 3)]
    assert [result for page in pages for result in page] == results


def test_a_stop_word_is_common_by_the_count_of_all_shards(sharded):
    def scores(query):
        return [result.score for result in sharded.search(query).results]

    assert scores("this tern") == scores("tern")
    assert scores("such tern") == pytest.approx([score / 4 for score in scores("tern")])


@pytest.mark.parametrize("files", ["*.pos", "*.store", "meta.json"])
def test_damage_to_the_last_shard_is_named_and_makes_the_index_due(sharded, tmp_path, files):
    copy = Workdir(shutil.copytree(sharded.workdir.root, tmp_path / "copy"))
    assert indexing.WRITE_INDEX.is_done(Run.load(copy))
    for file in sharded.catalog.folders(copy)[-1].glob(files):
        file.unlink()
    with pytest.raises(RecrawlError, match=r"(?s)has a damaged index .* recrawl index"):
        Engine(copy).search("english", 99)
    assert not indexing.WRITE_INDEX.is_done(Run.load(copy))


@pytest.fixture(scope="module")
def drawn(tmp_path_factory):
    """Texts by URL, and two engines. The pages are equally long, so the shards' means are too."""
    rng, folder = random.Random(0), tmp_path_factory.mktemp("drawn")
    words, weights = ["ant", "ape", "asp", "bee", "cow"], [9, 5, 1, 3, 2]
    texts = {
        f"{A}/{n}": " ".join(rng.choices(words, weights, k=4))
        + "".join(f" elk{rng.randrange(9999)}" for _ in range(12))
        for n in range(40)
    }
    with closing(Web()) as web:
        for url, text in texts.items():
            web.pages[url] = english(" ".join(rng.choices(words, weights, k=2)), text)
        workdir = index(Job(folder, web).build(texts, store_text="true").workdir)
    return texts, Engine(workdir), in_shards(workdir, folder, pages=10)


@pytest.mark.parametrize(
    "query", ["asp", "ant ape", '"ant bee"', "bee NEAR cow", "as*", "ant-be*", "ant-el*", "ant ant"]
)
def test_scores_go_by_how_rare_a_word_is_in_all_shards(drawn, query):
    one, many = ({r.url: r.score for r in e.search(query, 99).results} for e in drawn[1:])
    assert one
    assert many == pytest.approx(one, rel=1e-5)


@pytest.mark.parametrize("start", ["elk9", "ant el", "bee elk", "ant ant el", "ape an"])
def test_a_beginning_matches_as_a_scan_does_however_many_endings_it_has(drawn, start):
    texts, *engines = drawn
    expected = {url for url, text in texts.items() if f" {start}" in f" {text}"}
    assert 0 < len(expected) < len(texts)
    for engine in engines:
        assert {r.url for r in engine.search(f'text:"{start}*"', 99).results} == expected


@pytest.mark.slow
def test_a_phrase_with_too_many_endings_is_refused(job, web):
    web.pages[f"{A}/"] = english("Herd", " ".join(f"the elk{n}" for n in range(17_000)))
    engine = Engine(index(job.build([*web.pages], store_text="true").workdir))
    with pytest.raises(QueryError, match="more letters"):
        engine.search('"the el*"')
    assert engine.search('"the elk9*"').total == engine.search("el*").total == 1
