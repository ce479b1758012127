import json
import shutil
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from recrawl import Network, RecrawlError
from recrawl.analysis.hits import hits
from recrawl.cli import main
from recrawl.cli.summary import index_summary
from recrawl.errors import QueryError
from recrawl.search import documents, indexing, neighbours, translation
from recrawl.search.catalog import Catalog
from recrawl.search.engine import Engine
from recrawl.storage.run import Run
from recrawl.storage.views import session
from tests.driving import run_luigi, run_recrawl
from tests.search.conftest import PAGES, A, B, english, index

DANUBE = f"{B}/files/Blue_Danube.MP3?x=1"


@pytest.fixture(scope="module")
def engine(indexed):
    return Engine(indexed)


def found(engine, query):
    return [result.url.split("/", 3)[3] for result in engine.search(query, 50).results]


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ("Häuser", "house"),
        ("Ha\u0308user", "house"),
        ("running", "run"),
        ("Narwhalen", ""),  # No stemmer applies to the other language's pages.
        ("Hausing", ""),
        ("fährt GROSS", "car"),
        ("Häuser OR running", "house run"),
        ("die Häuser", "house"),
        ("stars die", "run"),
        ("the walrus", "plain"),
        ("narwhal", "xml"),
        ("maisons", ""),
        ("secret", ""),
        ("marathon", "run music"),
        ("tern2", "tern2"),
        ("full moon", "moon1 moon2"),
        ('"full moon"', "moon1"),
        ("„full moon“", "moon1"),
        ('"is not very"', "moon2"),
        ('"moon crater"', ""),
        ('"moon crater"~2', "moon1"),
        ('"moon crater"~5', "moon1 moon2"),
        ("crater NEAR moon", "moon1 moon2"),
        ("crater NEAR/2 moon", "moon1"),
        ("crater NEAR/40 moon NEAR/1 word", "moon3"),
        ("netz*", "house car"),
        ("netzw*", "house"),
        ('"full mo*"', "moon1"),
        ("moon AND walrus", ""),
        ("moon AND full OR walrus", "moon1 moon2 plain"),
        ("moon AND (landing OR walrus)", "moon2"),
        ("moon NOT full", "moon3"),
        ('moon -"full moon"', "moon2 moon3"),
        ("lang:de NOT Häuser NOT Menschen", "car ship short island"),
        ("title:moon", "moon1 moon2"),
        ('title:"the moon"', "moon1"),
        ('title:"moon landing"', ""),
        ('title:"moon landing"~0', "moon2"),
        ('title:"moon"', ""),
        ("text:otter", "in-text river"),
        ("url:moon3", "moon3"),
        ("url:crater", ""),
        (f"{B}/moon3", "moon3"),
        ("gull NEAR petrel", "gap10"),
        ("moon NEAR title:landing", "moon2"),
        ("crater NEAR title:moon", ""),
        ('anchor:"small otter"', "in-anchor"),
        ('anchor:"otter second"', ""),
        ("Donaudampfschifffahrt", "ship"),
        ("hauptstrass*", "ship"),
        ("hauptstraß*", "ship"),
        ('"der Hauptstrasse"', "ship"),
        ('"für unsere Leser" Fluss', "ship"),
        ("field AND cafe AND acme", "cafe"),
        ('title:"menü"', "cafe"),
        ("hotel", "short"),
        ("episode AND rerun type:audio", "show"),
        ('title:"full moon"', ""),
        ("anchor:marathon", "run"),
        ("moon site:a.example", "moon1 moon2"),
        ("moon site:https://B.example/", "moon3"),
        ("moon site:ww.a.example", ""),
        ("lang:de", "house car ship dignity people short island"),
        ("moon lang:de", ""),
        ("after:2019-01-02", "moon3"),
        ("before:2019-01-02", "moon1"),
        ("ibis site:www.a.example", "copy"),
        ("type:video", "files/v1"),
        ("type:audio", "stream show files/Blue_Danube.MP3?x=1"),
        ("waltz type:audio", "files/Blue_Danube.MP3?x=1"),
        ("danube", "files/Blue_Danube.MP3?x=1"),
        ("cinema type:video", "files/v1"),
        ("concert type:video", ""),
        ("cinema type:page", "film"),
    ],
)
def test_what_a_query_finds(engine, query, paths):
    assert sorted(found(engine, query)) == sorted(paths.split())


@pytest.mark.parametrize(("scored", "scores"), [(3, 2), (40, 1), (99, 2)])
def test_a_beginning_finds_every_ending_and_scores_them_unless_it_is_common(
    engine, monkeypatch, scored, scores
):
    monkeypatch.setattr(translation, "_ENDINGS", scored)
    assert sorted(found(engine, "zork*")) == ["endings", "endings", "rare"]
    results = engine.search("zork* site:a.example").results
    assert len({result.score for result in results}) == scores


def test_words_that_no_page_has_together_find_the_pages_with_some(engine):
    assert sorted(found(engine, "the Häuser running")) == ["house", "run"]
    assert engine.search("Häuser running").is_loose


@pytest.mark.parametrize(
    ("query", "paths"),
    [
        ("tern", "tern2 tern1"),
        ("the moon", "moon1 moon2 moon3"),
        ("otter NOT anchor:otter", "in-title in-text river"),
        ("red kite", "named renamed"),
        ("Menschen", "people dignity"),
        ("Würde Menschen", "dignity people"),
    ],
)
def test_the_order_of_results(engine, query, paths):
    assert found(engine, query) == paths.split()


@pytest.mark.parametrize(
    "query", ["site:b.example", "lang:en OR lang:de", "type:page after:2000-01-01", "NOT moon"]
)
def test_without_words_pagerank_decides(engine, query):
    results = engine.search(query, 99).results
    ranks = [result.pagerank for result in results]
    assert ranks == pytest.approx(sorted(ranks, reverse=True))
    assert results[-1].score > 0


def test_a_stop_word_counts_only_if_most_pages_lack_it(engine):
    def scores(query):
        return [result.score for result in engine.search(query).results]

    assert scores("this tern") == scores("tern")
    assert scores("such tern") == pytest.approx([score / 4 for score in scores("tern")])


def test_the_rarer_language_does_not_rank_lower(engine):
    scores = {result.language: result.score for result in engine.search("Zanzibar").results}
    assert scores["de"] == pytest.approx(scores["en"], rel=0.1)


def test_what_is_left_out_is_counted(engine):
    made = engine.catalog
    assert (made.noindex, made.copies, made.no_nodes, made.left_out) == (3, 1, 0, {"fr": 1})


def test_a_result(engine):
    [twin], [media] = (engine.search(query).results for query in ("ibis", "danube"))
    assert (twin.url, twin.title, twin.copies) == (f"{A}/copy", "Twin", 2)
    assert (media.url, media.referrers) == (DANUBE, [f"{B}/film", f"{B}/music"])
    assert engine.search("url:show").results[0].referrers == [f"{B}/radio"]


@pytest.mark.parametrize(
    ("query", "marked"),
    [
        ("Häuser netz* NOT wagen", "Haus Netzwerk"),
        ("hauptstrass*", "Hauptstraße"),
        ("quokka", "quokka"),
        ("waltz type:audio", "waltzes"),
    ],
)
def test_a_snippet_marks_what_matched(engine, query, marked):
    [result] = engine.search(query).results
    assert [text for text, is_match in result.pieces() if is_match] == marked.split()


def test_paging_misses_nothing(engine):
    pages = [engine.search("title:comet", 5, offset) for offset in (0, 5, 10)]
    assert len({result.url for page in pages for result in page.results}) == pages[0].total == 12


def test_a_thesaurus_widens_words_but_not_phrases(indexed, tmp_path):
    path = tmp_path / "thesaurus.txt"
    path.write_text(
        "\ufeff# Auto;Haus\r\nAuto;(der) Wagen (ugs. (alt));Pkw\r\n"
        "Hütte;altes Haus;alte Haus\r\nwalrus;narwhal"
    )
    engine = Engine(indexed, path)
    assert found(engine, "PKW") == ["car"]
    assert found(engine, "Hütten") == ["house"]
    assert found(engine, '"Auto"') == found(Engine(indexed), "Auto") == []
    assert found(engine, "walrus") == found(engine, "narwhal")[::-1] == ["plain", "xml"]

    path.write_text("Auto;Wagen\nHütte;Haus", "cp1252")
    with pytest.raises(RecrawlError, match=r"Line 2 .* not UTF-8"):
        Engine(indexed, path)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("", "no words"),
        ('"full moon', "never closed"),
        ("(a OR b", "never closed"),
        ("a)", "closes nothing"),
        ("a AND", "AND needs a word"),
        ("OR a", "before OR"),
        ('a NEAR "b c"', "two single words"),
        ('"a b"~x', "most words between"),
        ("*netz", "must come last"),
        ("titel:x", "Did you mean title:"),
        ("site: a.example", "right after its colon"),
        ("type:image", "takes page, audio, video"),
        ("lang:german", "one code such as de"),
        ("after:yesterday", "takes a date"),
        ("(" * 99 + "a", "nested"),
        ("a " * 999, "at most"),
    ],
    ids=lambda text: text[:20],
)
def test_a_malformed_query_gets_a_helpful_message(engine, query, message):
    with pytest.raises(QueryError, match=message):
        engine.search(query)


PIECES = [*' "()*~-:/', " OR ", " NOT ", " NEAR ", "the", "moon", "title:", "site:", "3", "\udcff"]
PIECES += ["http://", "⑴⑴", "\xad"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10))
def test_any_query_gets_an_answer_or_a_message(engine, pieces):
    try:
        answer = engine.search("".join(pieces))
    except QueryError as error:
        assert str(error).endswith((".", "?"))  # noqa: PT017
    else:
        assert len(answer.results) == min(answer.total, 10)


def test_the_command(indexed, monkeypatch):
    def search(*arguments):
        return run_recrawl("search", "--workdir", indexed.root, *arguments)

    [result] = json.loads(search("--json", "--offset", 1, "tern xyzzy").stdout)
    assert (result["url"], result["score"] > 0, result["loose"]) == (f"{A}/tern1", True, True)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    shown = search("villain OR Garten").stdout
    assert "*villain*" in shown
    assert "*Garten*" in shown
    assert "\x1b" not in shown
    ranked = json.loads(search("--hits", "--json", "--limit", 1, "title:comet").stdout)
    assert [(page["role"], page["title"]) for page in ranked] == [
        ("authority", "Expert"),
        ("hub", "Guide"),
    ]


@pytest.mark.slow
def test_an_index_counts_what_it_leaves_out_and_follows_the_crawl(job, web):
    urls = [f"{A}/french", f"{A}/run", f"{A}/later"]
    web.pages |= PAGES | {urls[2]: english("Later", "newcomer")}
    workdir = index(job.build(urls, store_text="true", exclude_urls="later").workdir)
    assert (Catalog.of(workdir).pages, Catalog.of(workdir).left_out) == ({"en": 1}, {"fr": 1})
    job.build(exclude_urls="none")
    with pytest.raises(RecrawlError, match="recrawl index"):
        Engine(workdir)

    flags = ["--workdir", workdir.root, "--search-languages", "en,fr"]
    assert run_luigi(*flags, cwd=job.folder, task="BuildIndex").returncode == 0
    assert sorted(found(Engine(workdir), "maison OR newcomer")) == ["french", "later"]
    assert len([*workdir.index.glob("*/")]) == 1
    shutil.rmtree(workdir.index / Catalog.of(workdir).folder)
    assert not indexing.WRITE_INDEX.is_done(Run.load(workdir))


@pytest.mark.slow
def test_pages_that_are_no_nodes_are_counted(job, web):
    web.pages |= PAGES
    workdir = index(job.build([f"{A}/old"], store_text="true", network_nodes="list").workdir)
    assert "1 that the network's settings drop" in index_summary(workdir)


@pytest.mark.slow
def test_a_build_that_fails_leaves_the_old_index(job, web, monkeypatch):
    web.pages |= PAGES
    workdir = index(job.build([f"{A}/run"], store_text="true").workdir)
    monkeypatch.setattr(documents, "_document", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        indexing.WRITE_INDEX.perform(Run.load(workdir))
    assert found(Engine(workdir), "running") == ["run"]


def test_a_crawl_without_text_names_the_setting_and_the_main_job_needs_no_extra(job, monkeypatch):
    job.write_list([f"{A}/"])
    for name in ("tantivy", "flask", "py3langid", "scipy", "numba", "sklearn"):
        (job.folder / f"{name}.py").write_text(f"raise ModuleNotFoundError(name='{name}')")
    monkeypatch.setenv("PYTHONPATH", str(job.folder))
    assert job.luigi().returncode == 0
    for task, message in (
        ("BuildIndex", "--crawl-store-text true"),
        ("AnalyzeNetwork", "[analysis]"),
    ):
        result = run_luigi("--workdir", "run", cwd=job.folder, task=task)
        assert (result.returncode, result.stderr.count("\n")) == (1, 1)
        assert message in result.stderr


@pytest.mark.parametrize("in_links", [None, 0, 1, 5])
def test_a_topic_is_ranked_as_the_analysis_ranks_its_roots(indexed, in_links):
    settings = replace(Run.load(indexed).settings.analysis, root_in_links=in_links)
    roots = Engine(indexed).best_nodes("title:expert OR title:concert", 5)
    with session(Run.load(indexed)) as db, Network.open(indexed.network_file) as network:
        ranked = neighbours.topic(db, roots, settings, slice(99)).ranked
        hubs = hits(network, roots=roots, root_in_links=in_links).hubs
    expected = {node: score for node, score in enumerate(hubs) if score > 1e-6}
    ours = {page.id: page.score for page in ranked if page.role == "hub" and page.score > 1e-6}
    assert expected
    assert ours == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        (["title:comet"], "12 roots and 2 neighbours"),
        (["title:comet", "--roots", "3", "--in-links", "0"], "3 roots and 1 neighbour"),
        (["title:river"], "1 root and 5 neighbours"),
    ],
)
def test_a_topic_s_size_can_be_bounded_and_it_shows_no_noindex(indexed, capsys, arguments, heading):
    assert main(["search", "--workdir", str(indexed.root), "--hits", *arguments]) == 0
    shown = capsys.readouterr().out
    assert shown.splitlines()[0] == heading
    assert "hidden" not in shown
