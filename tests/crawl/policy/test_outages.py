"""Nothing is declared dead because we, or a server for a while, were offline."""

import time
from collections import Counter

import pytest

from recrawl.crawl.lane.loop import LaneHooks, crawl_lane
from recrawl.crawl.planning import plan
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.errors import TryAgain
from tests.driving import free_port, new_worker, slow
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, hang_up, in_turn, page, stall

A, B = "http://a.example", "http://b.example"


def site(web, origin, size, reply=None):
    urls = [f"{origin}/{n}" for n in range(size)]
    web.pages |= dict.fromkeys(urls, reply or page())
    return urls


def go_away(web, after, seconds, hosts=None):
    """Once that many requests have been answered."""

    def is_away(host):
        has_begun = len(web.log) >= after and (hosts is None or host in hosts)
        return has_begun and (not web.missed or time.time() < web.missed[0].started + seconds)

    web.is_away = is_away


@pytest.mark.parametrize(("lanes", "retries"), [slow(1, 0), (2, 2)])
def test_an_outage_longer_than_all_retries_changes_nothing(job, web, lanes, retries, capsys):
    model = GeneratedWeb(seed=8)
    model.serve_on(web)
    go_away(web, after=100, seconds=3)
    job.build(model.listed, lanes=lanes, retries=retries, delay=0.02)
    assert job.network() == model.truth()[:2]
    assert {url: outcome for url, (outcome, _) in job.results().items()} == model.outcomes()
    assert job.sql("SELECT DISTINCT detail FROM stored.setbacks") == [("server_error",)]
    assert web.shortest_gap() >= 0.02
    messages = capsys.readouterr().err
    assert "Pausing" in messages
    assert "Online again" in messages


@pytest.mark.slow
def test_past_its_patience_the_command_exits_75_and_later_resumes(job, web):
    urls = site(web, A, 20) + site(web, B, 20)
    go_away(web, after=12, seconds=1000)
    result = job.write_list(urls).luigi("--workers", 2, outage_patience=1, delay=0.01)
    assert result.returncode == 75
    assert result.stderr.count("error:") == 1
    assert "Traceback" not in result.stderr
    assert set(job.results().values()) == {("ok", "html")}
    assert not job.workdir.network_file.exists()

    with pytest.raises(TryAgain):
        job.crawl()
    web.is_away = lambda _: False
    assert job.crawl().results() == dict.fromkeys(urls, ("ok", "html"))


@pytest.mark.parametrize("lanes", [1, 2])
@pytest.mark.slow
def test_if_no_host_ever_answered_nothing_is_settled(job, web, lanes):
    web.is_away = lambda _: True
    with pytest.raises(TryAgain, match="--crawl-accept-failures true"):
        job.crawl([f"{A}/", f"{B}/"], lanes=lanes)
    assert job.sql("FROM pages") == job.sql("FROM stored.setbacks") == []
    assert set(job.crawl(accept_failures=True).results().values()) == {
        ("unreachable", "connection_lost")
    }


@pytest.mark.parametrize("lanes", [1, 3])
@pytest.mark.slow
def test_a_stretch_of_dead_hosts_is_no_outage(job, web, lanes, capsys):
    dead = [f"http://dead{n}.example/" for n in range(150)]
    web.is_away = lambda host: host.startswith("dead")
    job.crawl(site(web, A, 3) + dead, lanes=lanes, connections=8)
    assert Counter(outcome for outcome, _ in job.results().values()) == {
        "ok": 3,
        "unreachable": 150,
    }
    assert "Pausing" not in capsys.readouterr().err
    assert len(web.log) < 30


@pytest.mark.parametrize("size", [1, 60])
@pytest.mark.parametrize("after", [0, 3])
@pytest.mark.slow
def test_a_host_that_is_away_for_long_is_asked_again_at_the_end(job, web, size, after):
    long = site(web, A, 20, page(wait=0.1))
    urls = site(web, B, size + after)

    def is_away(host):
        answered = Counter(request.host for request in web.log)
        return host == "b.example" and answered[host] >= after and answered["a.example"] < 20

    web.is_away = is_away
    assert job.crawl(long + urls).results() == dict.fromkeys(long + urls, ("ok", "html"))
    assert web.missed


@pytest.mark.parametrize("status", [429, 502, 503, 504])
@pytest.mark.slow
def test_a_server_that_is_busy_for_long_is_asked_again_at_the_end(job, web, status):
    long = site(web, A, 10, page(wait=0.1))
    urls = site(web, B, 2, lambda request: Reply(status=200 if is_over() else status)(request))

    def is_over():
        return set(long) <= set(web.requested())

    assert job.crawl(long + urls).results() == dict.fromkeys(long + urls, ("ok", "html"))


@pytest.mark.parametrize("period", [2, 3])
@pytest.mark.slow
def test_a_rate_limit_that_lets_other_pages_through_loses_none(job, web, period):
    def limited(request):
        Reply(status=200 if len(web.log) % period else 429)(request)

    urls = site(web, A, 60, limited)
    job.crawl(urls, retry_delay=0.003 * period, delay=0.003)
    assert job.results() == dict.fromkeys(urls, ("ok", "html"))


def test_a_page_that_brings_its_server_down_is_the_only_one_lost(job, web):
    crashes = [0.0]

    def crash(request):
        crashes.append(time.time())
        request.hang_up()

    urls = site(web, A, 12)
    web.pages[urls[3]] = crash
    web.is_away = lambda _: time.time() < crashes[-1] + 0.5
    assert job.crawl(urls, retries=0).results() == dict.fromkeys(urls, ("ok", "html")) | {
        urls[3]: ("unreachable", "connection_lost")
    }


@pytest.mark.slow
def test_a_lane_whose_only_site_dies_is_no_outage(job, web):
    urls = site(web, A, 8) + site(web, B, 8)
    web.is_away = lambda host: host == "b.example" and f"{B}/" in "".join(web.requested())
    job.crawl(urls, lanes=2, outage_patience=0.5)
    assert Counter(outcome for outcome, _ in job.results().values()) == {"ok": 9, "unreachable": 7}


@pytest.mark.slow
def test_a_long_queue_is_not_left_until_the_end(job, web, monkeypatch):
    monkeypatch.setattr(plan, "LONG_QUEUE", 5)
    monkeypatch.setattr(plan, "LONG_QUEUE_REST", 0)
    urls = site(web, A, 30, page(wait=0.1)) + site(web, B, 5)
    web.is_away = lambda host: host == "b.example" and len(web.log) < 8
    job.crawl(urls, round_time=0.5)
    assert web.requested()[-1].startswith(A)
    assert len(web.requested()) == 35


@pytest.mark.parametrize("robots", [hang_up, Reply(status=404)])
@pytest.mark.slow
def test_a_huge_host_that_never_answers_is_given_up_early(job, web, robots):
    urls = site(web, B, 5000, stall)
    web.pages[f"{B}/robots.txt"] = robots
    job.crawl(site(web, A, 1) + urls, timeout=0.1 if robots is not hang_up else 5)
    assert Counter(outcome for outcome, _ in job.results().values())["unreachable"] == 5000
    assert len(web.requested()) <= 30


def test_a_host_that_answers_is_never_given_up(job, web):
    broken, flaky = site(web, A, 40, Reply(status=500)), site(web, B, 40)
    web.pages |= {url: in_turn(Reply(status=503), page()) for url in flaky}
    web.pages[broken[7]] = page()
    job.crawl(broken + flaky)
    assert sorted(url for url, (outcome, _) in job.results().items() if outcome == "ok") == sorted(
        [broken[7], *flaky]
    )
    assert max(Counter(web.requested()).values()) == 3


@pytest.mark.slow
def test_retry_unreachable_asks_for_just_those(job, web):
    urls = site(web, A, 3) + site(web, B, 2)
    web.pages[f"{A}/0"] = in_turn(*[Reply(status=500)] * 5, page(f"{B}/0"))
    web.pages[f"{A}/1"] = Reply(status=403)
    web.is_away = lambda host: host == "b.example"
    assert job.build(urls).network() == ([f"{A}/2"], [])

    web.is_away, web.log = lambda _: False, []
    assert job.luigi("--retry-unreachable").returncode == 0
    assert job.network() == ([f"{A}/0", f"{A}/2", f"{B}/0", f"{B}/1"], [(0, 2)])
    assert set(web.requested()) == {f"{A}/0", f"{B}/0", f"{B}/1"}
    assert job.sql("SELECT sum(count) FROM funnel WHERE unit = 'url'") == [(5,)]


@pytest.mark.parametrize("offline", [0, 1])
def test_a_probe_round_goes_to_a_worker_that_was_online(job, web, offline):
    job.write_list(site(web, A, 3) + site(web, B, 3))
    job.begin(new_worker(shares=True))
    Heartbeat(job.workdir, "second").create(1)
    planned = plan.plan_round(online := job.run)
    unplugged = online.with_crawl_settings(connect_to=f"127.0.0.1:{free_port()}")
    for lane in sorted(range(2), key=lambda lane: lane == offline):
        crawl_lane(unplugged if lane == offline else online, 1, lane, LaneHooks())

    probe_round = plan.plan_round(job.run)
    assert probe_round.holders[: probe_round.lanes] == [planned.holders[1 - offline]]
