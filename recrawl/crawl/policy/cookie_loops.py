"""Some sites redirect in a circle until their cookie comes back.

The planner finds such loops and reopens their URLs. Each URL is then *replayed* on its own. We
start with an empty cookie jar, and follow the redirects until they lead back to it. Its answer at
that point is its result. No jar is shared, so the order of fetching does not matter.
"""

from msgspec.structs import replace

from recrawl.crawl.fetches import Fetch, Replay
from recrawl.web.domains import domain_of
from recrawl.web.responses import Response, judge_page
from recrawl.web.urls import host_of

MAX_STEPS = 10


def next_step(fetch: Fetch, response: Response) -> Fetch | None:
    """The next request of a replay, or None if the replay is over."""
    replay = fetch.replay
    assert replay
    target = response.location(fetch.url) if response.is_redirect else None
    is_back = fetch.url == replay.url and replay.first is not None
    if not target or is_back or replay.steps == MAX_STEPS:
        return None
    if domain_of(host_of(target)) != domain_of(host_of(fetch.url)):  # It may be another lane's.
        return None
    onward = Replay(replay.url, replay.first or response, (*response.cookies,), replay.steps + 1)
    return replace(fetch, due=0.0, url=target, replay=onward, spellings=())


def result(fetch: Fetch, response: Response | None) -> tuple[Fetch, Response]:
    """The replayed URL and its answer. `response` is the last step's, or None if it was banned."""
    replay = fetch.replay
    assert replay
    if response is None or not (
        fetch.url == replay.url or judge_page(fetch.url, response).temporary
    ):
        assert replay.first
        response = replay.first
    elif fetch.url != replay.url and response.succeeded:  # A cut body of another page.
        response = replay.first or response
    return replace(fetch, url=replay.url, replay=Replay(replay.url), spellings=()), response
