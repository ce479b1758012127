import json
import math
import time

import duckdb
import pytest

from recrawl import RecrawlError
from recrawl.crawl.transport.curl.fetcher import Fetcher
from recrawl.focus import PageText, training
from recrawl.focus.classifier import Classifier
from tests.simulated.server import page

A, B = "http://a.example", "http://b.example"
RANKED = {f"{A}/z": 9, f"{B}/y": 2.5, f"{A}/x": 2, f"{B}/w": 0, f"{A}/v": -1, f"{B}/": None}


def write_csv(path, name="Priority"):
    cells = (
        f"{url};{'' if n is None else n}".replace("2.5", "2,5") for url, n in sorted(RANKED.items())
    )
    path.write_text(f"URL;{name}\n" + "\n".join(cells))


def write_jsonl(path):
    path.write_text("\n".join(json.dumps({"url": u, "priority": n}) for u, n in RANKED.items()))


def write_parquet(path):
    write_jsonl(source := path.with_suffix(".jsonl"))
    with duckdb.connect() as db:
        db.read_json(str(source)).write_parquet(str(path))


def write_sitemap(path):
    entries = (
        f"<url><priority>{'' if n is None else n}</priority><loc>{url}</loc></url>"
        for url, n in RANKED.items()
    )
    path.write_text(f"<urlset>{''.join(entries)}</urlset>")


@pytest.mark.parametrize("write", [write_csv, write_jsonl, write_parquet, write_sitemap])
def test_priorities_in_any_format(job, write):
    write(job.list)
    job.begin()
    stored = dict(job.sql("SELECT url, priority FROM stored.priorities"))
    assert stored == {url: n for url, n in RANKED.items() if n is not None}


@pytest.mark.parametrize("busy", [0, 0.03], ids=["idle", "short of CPU"])
def test_important_pages_go_first_over_all_hosts(job, web, monkeypatch, busy):
    wait = Fetcher.wait
    monkeypatch.setattr(Fetcher, "wait", lambda *given: time.sleep(busy) or wait(*given))
    write_csv(job.list)
    job.crawl(connections=1)
    assert web.requested() == list(RANKED)


@pytest.mark.parametrize(
    ("given", "urls"), [({"max_pages": 3}, 3), ({"max_pages_per_host": 2}, 4)], ids=str
)
def test_under_a_limit_they_are_the_pages_fetched(job, web, given, urls):
    write_csv(job.list, "Clicks")
    job.build(list_priority="clicks", lanes=2, **given)
    assert set(web.requested()) == set(list(RANKED)[:urls])
    assert job.sql("SELECT sum(count) FROM funnel WHERE unit = 'url'") == [(len(RANKED),)]


def test_new_priorities_for_the_same_urls_count_and_a_missing_column_is_refused(job, web):
    job.write_list(RANKED).begin()
    with pytest.raises(RecrawlError, match="no column 'rank'"):
        job.begin(list_priority="rank")
    write_csv(job.list)
    job.crawl(max_pages=1)
    assert web.requested() == [f"{A}/z"]


STARS, FOOD = "star planet orbit telescope comet galaxy", "flour oven butter recipe sugar dough"


@pytest.fixture
def examples(job):
    for name, words in (("on", STARS.split()), ("off", FOOD.split())):
        (job.folder / name).mkdir()
        (job.folder / name / ".DS_Store").write_text(FOOD + STARS)
        for n, suffix in enumerate([".html", ".txt", ".htm", "", ".html"]):
            (job.folder / name / f"{n}{suffix}").write_text(
                f"<p>the {' '.join(words[n:][:3])} page"
            )
    return {"focus_on_topic": job.folder / "on", "focus_off_topic": job.folder / "off"}


def test_the_stored_classifier_scores_as_scikit_learn_does():
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    texts, new = [STARS, "star star oven", FOOD, "sugar comet"], "Star, star and butter"
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression(C=10))
    expected = pipeline.fit(texts, [1, 1, 0, 0]).predict_proba([new])[0, 1]
    pages = [PageText("", "", text) for text in texts]
    classifier: Classifier = training._fitted(pages[:2], pages[2:])
    assert classifier.score(PageText("", "", new)) == pytest.approx(expected)


def serve_two_topics(web):
    """Each page has three children on its own topic. Food has the shorter URLs."""
    web.pages[f"{A}/"] = page("/f", "/stars")
    for name, words in (("f", FOOD), ("stars", STARS)):
        paths = [name]
        for path in paths:
            children = [path + letter for letter in "abc" if len(path) < len(name) + 4]
            web.pages[f"{A}/{path}"] = page(*children, head=f"<p>{words}<p>")
            paths += children


@pytest.mark.slow
def test_a_focused_crawl_follows_the_links_of_relevant_pages_first(job, web, examples):
    serve_two_topics(web)
    job.crawl([f"{A}/"], depth="unlimited", max_pages=70, **examples)
    scores = dict(job.sql("SELECT url, score FROM pages WHERE depth > 0"))
    assert all((score > 0.5) == ("stars" in url) for url, score in scores.items())
    assert [url for url in scores if "stars" not in url] == [f"{A}/f"]
    assert len(scores) == 69
    assert job.sql("FROM texts") == []
    with pytest.raises(RecrawlError, match="cannot change"):
        job.begin(focus_off_topic=examples["focus_on_topic"])


def test_a_mistake_in_the_examples_binds_nothing(job, examples):
    job.write_list([f"{A}/"])
    with pytest.raises(RecrawlError, match="given together"):
        job.begin(focus_on_topic=examples["focus_on_topic"])
    with pytest.raises(RecrawlError, match="holds no HTML"):
        job.begin(**examples | {"focus_on_topic": job.folder / "mistyped"})
    job.begin(**examples)


def by_title(page):
    return {"good": 1, "bad": math.nan}.get(page.title, 0)


def test_a_scorer_of_one_s_own(job, web):
    web.pages |= {f"{A}/{n}": page(head=f"<title>{n}</title>") for n in ("good", "other", "bad")}
    job.write_list([f"{A}/good", f"{A}/other"])
    with pytest.raises(RecrawlError, match="fails to import"):
        job.begin(focus_scorer="no_such_module:score")
    job.build(focus_scorer=f"{__name__}:by_title")
    assert job.sql("SELECT score FROM pages ORDER BY url") == [(1,), (0,)]
    other = type(job)(job.folder / "other", web)
    with pytest.raises(RecrawlError, match=f"failed on {A}/bad"):
        other.crawl([f"{A}/bad"], focus_scorer=f"{__name__}.by_title")
