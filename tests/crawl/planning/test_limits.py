"""Exclusions, caps, samples and partial networks."""

import random
import re
from collections import Counter

import pytest

from recrawl import RecrawlError
from recrawl.cli.summary import summary
from recrawl.crawl.planning.plan import plan_round
from recrawl.terminal import duration
from tests.driving import Job
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, page, redirect

A, B = "http://a.example", "http://b.example"


def pages(origin, number):
    return [f"{origin}/{n}" for n in range(number)]


def test_excluded_domains_get_no_request_of_any_kind(job, web):
    exclude = job.folder / "exclude.txt"
    exclude.write_text(
        "# Asked in May\r\n*.B.example\r\nhttps://bücher.example/imprint\r\n", "utf-8-sig"
    )
    left_out = [f"{B}/", "https://www.b.example.:81/", "http://xn--bcher-kva.example/"]
    web.pages |= {f"{A}/": redirect(f"{B}/to"), f"{A}:81/robots.txt": redirect(f"{B}/robots.txt")}
    job.crawl([f"{A}/", f"{A}:81/", "http://ab.example/", *left_out], exclude=exclude)
    assert {request.host for request in web.log} == {"a.example", "ab.example"}
    assert [job.results()[url] for url in [*left_out, f"{B}/to"]] == [("blocked", "excluded")] * 4

    job.crawl(exclude="none")
    assert [job.results()[url][0] for url in left_out] == ["gone"] * 3


def test_an_exclusion_takes_hold_in_mid_crawl(job, web):
    exclude = job.folder / "exclude.txt"
    exclude.touch()

    def complain(request):
        exclude.write_text("b.example")
        page()(request)

    web.pages |= dict.fromkeys(pages(B, 200), complain) | dict.fromkeys(pages(A, 30), page())
    job.build(web.pages, exclude=exclude, delay=0.05, lanes=2)
    requests = Counter(request.host for request in web.log)
    assert 2 <= requests["b.example"] < 15
    assert len(job.network()[0]) == len(web.requested()) == 30 + requests["b.example"] - 1


def test_a_bad_exclusion_stops_the_run_before_it_starts(job):
    (job.folder / "exclude.txt").write_text("a.example\nb.example, c.example")
    with pytest.raises(RecrawlError, match="Line 2"):
        job.crawl([f"{A}/"], exclude=job.folder / "exclude.txt")


def test_a_cap_takes_the_shortest_urls_and_may_move_both_ways(job, web):
    job.crawl(pages(A, 30) + pages(B, 2), max_pages_per_host=10)
    assert sorted(web.requested()) == pages(A, 10) + pages(B, 2)
    assert job.crawl(max_pages_per_host=3).results()[f"{A}/9"] == ("gone", "not_found")
    assert len(web.requested()) == 12
    job.build(max_pages_per_host=12)
    assert sorted(web.requested()[12:]) == [f"{A}/10", f"{A}/11"]
    assert dict(job.sql("SELECT reason, count FROM funnel WHERE unit = 'url'")) == {
        "gone": 14,
        "host_cap": 18,
    }


def test_a_lowered_cap_counts_what_is_already_fetched(job, web):
    job.crawl(pages(A, 50), sample=8).crawl(max_pages_per_host=10)
    assert len(web.requested()) == 10


def test_every_run_says_what_bounds_it(job, capsys):
    job.write_list(pages(A, 3) + pages(B, 7200)).begin(delay=2)
    plan_round(job.run)
    assert "at least 4h 00m, for the 7,200 URLs of b.example" in capsys.readouterr().err


@pytest.mark.slow
def test_a_sample_is_seeded_and_a_plain_run_completes_it(job, web):
    model = GeneratedWeb(seed=9)
    model.serve_on(web)

    def sampled(job, urls, **given):
        job.build(urls, sample=40, **given).with_database()
        return {url for (url,) in job.sql("SELECT url FROM pages WHERE on_list")}

    first = sampled(job, model.listed)
    assert len(first) == 40
    assert job.workdir.manifest().partial
    assert sampled(Job(job.folder / "same", web), model.listed[::-1], lanes=2) == first
    assert sampled(Job(job.folder / "other", web), model.listed, seed=1) != first

    first -= {url for url, (outcome, _) in job.results().items() if outcome == "unreachable"}
    web.log.clear()
    assert job.build().network() == model.truth()[:2]
    assert not first & set(web.requested())
    assert not job.workdir.manifest().partial


@pytest.mark.slow
def test_what_a_sample_could_not_reach_is_asked_again_by_the_full_run(job, web):
    web.pages |= dict.fromkeys(pages(A, 4), Reply(status=503))
    job.build(pages(A, 4), sample=2).with_database()
    web.pages |= dict.fromkeys(pages(A, 4), page())
    assert job.build().network()[0] == pages(A, 4)


def test_a_projection_is_near_the_truth(job, web):
    urls = [
        url for host in range(20) for url in pages(f"http://h{host}.example", 2000 // (host + 1))
    ]
    web.pages |= {url: Reply("x" * 1000) for url in urls if int(url.rpartition("/")[2]) % 4}
    # With a delay this long, it does not matter how quickly this machine's server answers.
    text = summary(job.build(urls, sample=400).with_database().run.with_crawl_settings(delay=60.0))

    ok, share, margin = re.search(r"([\d,]+) ok \((.*)% ± (.*)%\)", text).groups()
    assert abs(float(share) - 100 * len(web.pages) / len(urls)) <= float(margin) < 5
    assert float(re.search(r"Traffic +(.*) MB", text)[1]) == pytest.approx(
        int(ok.replace(",", "")) / 1000, abs=0.06
    )
    assert f"Requests   {len(urls) + 20:,}," in text
    [(answer,)] = job.sql("SELECT avg(seconds) FROM pages WHERE host = 'h0.example'")
    assert f"Duration   {duration(2001 * (60 + answer))}, set by the host h0.example" in text


def assert_disk_is_foreseen(job, **settings):
    text = summary(job.build(sample=300, **settings).with_database().run)
    workdir = job.build().workdir
    files = (workdir.network_file, *workdir.tables.glob("*/*"), *workdir.warcs.glob("*"))
    used = sum(it.stat().st_size for it in files)
    assert float(re.search(r"Disk +(.*) MB", text)[1]) == pytest.approx(used / 1e6, rel=0.15)


def test_the_projected_disk_space_has_room_for_the_user_s_columns(job, web):
    noise = random.Random(0).randbytes
    rows = {f"{A}/{noise(300).hex()}": noise(1000).hex() for _ in range(1000)}
    web.pages |= dict.fromkeys(rows, page())
    job.list = job.folder / "list.csv"
    job.list.write_text("url,note\n" + "".join(f"{url},{note}\n" for url, note in rows.items()))
    assert_disk_is_foreseen(job)


def test_the_projected_disk_space_has_room_for_warc_files_and_the_previous_crawl(job, web):
    noise = random.Random(0).randbytes
    web.pages |= {url: page(*(noise(500).hex() for _ in range(8))) for url in pages(A, 600)}
    assert_disk_is_foreseen(job.write_list([*web.pages]), warc=True)
    new = Job(job.folder / "new", web).write_list([*web.pages])
    assert_disk_is_foreseen(new, previous=job.workdir.root, warc=False)


def test_the_projected_spill_grows_with_the_links_between_listed_pages(job, web):
    def spill(job, host, targets):
        web.pages |= dict.fromkeys(pages(host, 1000), page(*targets))
        text = summary(job.build(pages(host, 1000), sample=20).with_database().run)
        return float(re.search(r"Spill +(.*) kB", text)[1])

    external = spill(job, A, (f"/unlisted/{n}" for n in range(50)))
    internal = spill(Job(job.folder / "other", web), "http://b.example", range(50))
    assert internal - external == pytest.approx(1000 * 50 * 8 / 1000, rel=0.05)


@pytest.mark.slow
def test_partial_builds_what_is_settled_and_fetches_nothing(job, web):
    web.pages |= dict.fromkeys(pages(A, 9), page(*range(9)))
    job.crawl(pages(A, 9), sample=3).with_database()
    requests = len(web.log)
    result = job.luigi("--partial")
    assert "3 nodes, 6 edges" in result.stdout
    assert "The network is partial, with 6 URLs pending" in result.stdout
    assert job.sql("SELECT count FROM funnel WHERE reason = 'pending'") == [(6,)]
    assert len(web.log) == requests

    result = job.luigi()
    assert "9 nodes, 72 edges" in result.stdout
    assert "partial" not in result.stdout
