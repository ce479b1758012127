"""What the simulation cannot show: the policy with curl, the lanes' loop and the command.

No test here depends on the machine's speed. A gap has only a lower bound, and an outage ends on a
condition.
"""

import re
import threading
import time
from email.utils import formatdate

import pytest

from recrawl.crawl.lane.process import LaneHooks, crawl_lane
from recrawl.crawl.planning import plan
from recrawl.crawl.policy import prober
from recrawl.crawl.state.heartbeats import Heartbeat
from recrawl.crawl.state.rounds import LaneFiles, Round
from recrawl.errors import TryAgain
from recrawl.inspection.status import status
from tests.driving import new_worker
from tests.simulated.generated import GeneratedWeb
from tests.simulated.server import Reply, in_turn, page, redirect, text

A, B = "http://a.example", "http://b.example"
BAN = "User-agent: *\nDisallow: /no"


def site(web, origin, size, reply=None):
    urls = [f"{origin}/{n}" for n in range(size)]
    web.pages |= dict.fromkeys(urls, reply or page())
    return urls


def test_the_delay_holds_on_the_wire_whatever_the_scheme_and_port(job, web):
    web.answer_time = 0.02
    urls = site(web, A, 3) + site(web, f"{A}:81", 3) + site(web, "https://a.example", 3)
    job.crawl(urls, delay=0.05, lanes=3)
    assert len(web.log) == 12
    assert web.shortest_gap() >= 0.05


def test_a_lane_fills_its_connections_and_opens_no_more(job, web):
    four_at_once = threading.Barrier(4, timeout=20)

    def reply(request):
        four_at_once.wait()
        Reply(status=404, wait=0.1)(request)  # Time for a fifth request to show itself.

    origins = [f"http://{n}.example" for n in range(8)]
    web.pages |= {f"{origin}/robots.txt": reply for origin in origins}
    job.crawl([f"{origin}/" for origin in origins], connections=4)
    at_once = [sum(r.started <= at.started < r.ended for r in web.log) for at in web.log]
    assert max(at_once) == 4


def test_a_round_ends_on_time_and_the_next_goes_on(job, web):
    """The delays alone outlast the round, so a slow machine only makes more rounds."""
    urls = site(web, A, 6)
    job.crawl(urls, delay=0.1, round_time=0.15)
    assert Round.latest(job.workdir).number > 2
    assert sorted(web.requested()) == urls
    assert web.shortest_gap() >= 0.1


@pytest.mark.slow
def test_a_lane_reads_a_retry_after_date_by_the_time_of_day(job, web):
    dates = []

    def busy(request):
        dates.append(int(time.time()) + 2)
        Reply(status=429, headers={"Retry-After": formatdate(dates[0], usegmt=True)})(request)

    urls = site(web, A, 3, in_turn(busy, page()))
    assert job.crawl(urls).results() == dict.fromkeys(urls, ("ok", "html"))
    assert web.log[2].started >= dates[0]


def test_a_lane_waits_before_it_follows_a_redirect_that_asks_for_that(job, web):
    web.pages[f"{A}/old"] = redirect("/new", **{"Retry-After": "1"})
    job.crawl([f"{A}/old"])
    assert web.log[2].started >= web.log[1].ended + 1


def test_a_robots_txt_that_is_huge_mislabelled_or_cut_short_allows_no_banned_page(job, web):
    cases = {
        "huge": (text("#" * 500_000 + f"\n{BAN}\n" + "#" * 10**6), "robots_ban"),
        "mislabelled": (Reply(BAN, headers={"Content-Encoding": "utf-8"}), "robots_ban"),
        "cut": (Reply(BAN, headers={"Content-Length": 99}), "robots_unreachable"),
    }
    web.pages |= {f"http://{name}.example/robots.txt": case[0] for name, case in cases.items()}
    expected = {f"http://{name}.example/no": case[1] for name, case in cases.items()}
    job.crawl(expected, accept_failures=True)
    assert {url: detail for url, (_, detail) in job.results().items()} == expected
    assert not web.requested()


def assert_that_the_outage_changes_nothing(job, web, is_over, **settings):
    model = GeneratedWeb(seed=8)
    model.serve_on(web)
    web.is_away = lambda _: len(web.log) >= 100 and not is_over()
    job.build(model.listed, delay=0.02, **settings)
    assert web.missed
    assert job.network() == model.truth()[:2]
    assert {url: outcome for url, (outcome, _) in job.results().items()} == model.outcomes()
    assert job.sql("SELECT DISTINCT detail FROM stored.setbacks") == [("server_error",)]
    assert web.shortest_gap() >= 0.02


def said_by_prober(monkeypatch):
    messages = []

    def note(record):
        messages.extend([record] * (record.module == "prober"))
        return True

    monkeypatch.setattr(prober.log, "filters", [note])
    return messages


def test_a_lane_pauses_for_an_outage_and_then_goes_on(job, web, monkeypatch, capsys):
    messages = said_by_prober(monkeypatch)
    assert_that_the_outage_changes_nothing(job, web, is_over=lambda: messages, retries=0)
    shown = capsys.readouterr().err
    assert "Pausing" in shown
    assert "Online again" in shown


@pytest.mark.slow
def test_several_lanes_leave_an_outage_to_a_probe_round(job, web, monkeypatch):
    monkeypatch.setattr("recrawl.crawl.lane.loop.DOUBT", 0)
    lanes_seen = set()

    def is_over():
        lanes_seen.add(Round.latest(job.workdir).lanes)
        return 1 in lanes_seen

    assert_that_the_outage_changes_nothing(job, web, is_over, lanes=2)
    assert lanes_seen == {1, 2}


@pytest.mark.slow
def test_past_its_patience_the_command_exits_75_and_later_resumes(job, web):
    urls = site(web, A, 20) + site(web, B, 20)
    web.is_away = lambda _: len(web.log) >= 12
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
    planned = plan.plan_round(job.run)
    crawl_lane(job.run, 1, 1 - offline, LaneHooks())
    web.is_away = lambda _: True
    crawl_lane(job.run, 1, offline, LaneHooks())

    probe_round = plan.plan_round(job.run)
    assert probe_round.holders[: probe_round.lanes] == [planned.holders[1 - offline]]


@pytest.mark.parametrize(
    "reply",
    [Reply(status=403), page("http://a.example/0", head="<title>Log in</title>")],
    ids=["ban", "portal"],
)
def test_a_lane_pauses_for_a_ban_or_a_portal_and_then_goes_on(job, web, reply, monkeypatch):
    messages = said_by_prober(monkeypatch)
    urls = [f"http://{host}.example/{n}" for host in "abcd" for n in range(12)]
    web.pages |= {url: page(head=f"<title>{url.upper()}</title>") for url in urls}
    web.stand_in = lambda _: len(web.log) > 20 and not messages and reply
    assert job.build(urls, delay=0.02).network() == (sorted(urls), [])
    assert job.sql("SELECT count(*) FROM pages WHERE title = upper(url)") == [(len(urls),)]
    assert len(messages) == 2
    assert web.shortest_gap() >= 0.02


def test_a_portal_is_not_stored_as_the_page_that_a_lane_was_killed_in(job, web, monkeypatch):
    """That page is parsed in a process of its own."""
    messages = said_by_prober(monkeypatch)
    urls = [f"http://{host}.example/{n}" for host in "ab" for n in range(4)]
    web.pages |= {url: page(head=f"<title>{url.upper()}</title>") for url in urls}
    job.crawl(urls, max_pages_per_host=2).begin(max_pages_per_host=4)
    [suspect, *_] = (url for url in urls if url not in web.requested())
    killed = LaneFiles(job.workdir, plan.plan_round(job.run).number, 0)
    killed.parsing.write_text(f"{suspect}\n")
    web.stand_in = lambda _: not messages and page(head="<title>Log in</title>")
    job.proceed()
    assert job.sql("SELECT count(*) FROM pages WHERE title = upper(url)") == [(len(urls),)]
    assert job.sql("SELECT url FROM stored.setbacks") == [(suspect,)]


def test_a_real_lane_slows_down_for_a_platform_and_status_says_why(job, web):
    urls = [f"http://u{n}.blogs.example/{k}" for n in range(10) for k in range(3)]
    web.pages |= {url: page(head=f"<title>{url.upper()}</title>") for url in urls}
    refused, shown = set(), []

    def refuse_each_once(request):
        shown.append(status(job.workdir))
        is_new = len(web.log) > 3 and len(refused) < 5 and request.url not in refused
        return is_new and (refused.add(request.url) or Reply(status=429))

    web.stand_in = refuse_each_once
    job.crawl(urls, retries=0, delay=0.2)
    assert job.sql("SELECT count(*) FROM pages WHERE detail = 'html' AND attempts = 1") == [(30,)]
    assert re.search(
        r"Slowed +blogs.example  answers 429, so at most [\d.]+ requests/s", "".join(shown)
    )
    assert [server.name for server in Round.latest(job.workdir).slowed] == ["blogs.example"]
