"""After any sequence of changes and kills, each view equals that of a fresh workdir."""

import os
import random
import signal
import sys
import traceback
from itertools import count

import pytest

from recrawl.storage.views import session
from tests.archives import writing
from tests.driving import Job, slow
from tests.identity.sites import Sites, prose
from tests.simulated.server import Reply, hang_up, redirect

ORIGINS = [f"{scheme}://{name}.example" for name in "abc" for scheme in ("http", "https")]
URLS = [origin + path for origin in ORIGINS for path in ("/", "/d", "/d/", "/e?utm_source=x", "/e")]
SHORT = [f"http://bit.ly/{n}" for n in range(3)]
NETWORK = {
    "network_identity": ["url", "page"],
    "network_redirects": ["keep", "merge"],
    "network_exclude": ["none", "/e"],
    "network_drop": ["none", "soft_404"],
}
# How a page was got is the workdir's own story.
STORY = {"fetched_at", "seconds", "attempts", "bytes", "address", "warc_offset"}
CHANGES = {"page_changes", "edge_changes", "similarity", "stable_id"}
"""The views and the columns that only a refresh fills."""


def views(job, but):
    public = "SELECT view_name FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    story = ", ".join(map(repr, [*STORY, *but]))
    query = f"SELECT COLUMNS(lambda name: name NOT IN ({story})) FROM {{}} ORDER BY ALL".format
    with session(job.run) as db:
        rows = {view: db.execute(query(view)).fetchall() for (view,) in db.sql(public).fetchall()}
    return rows | {"network.rcg": job.network()}


def assert_same(job, fresh, story, but=()):
    ours, theirs = views(job, but), views(fresh, but)
    assert len(theirs) > 20
    assert set(theirs["checks"]) <= set(ours["checks"]), story  # It lists all that were ever made.
    for view in sorted(theirs.keys() - {"checks", *but}):
        assert ours[view] == theirs[view], f"{view} after {story}"


def kill_within(work, renames):
    """Does the work in a fork, which is killed before it renames or removes that many files."""
    if not (pid := os.fork()):
        seen = count(1)

        def watch(event, _):
            if event in ("os.rename", "os.remove") and next(seen) == renames:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(watch)
        try:
            work()
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code in (0, -signal.SIGKILL)


def some_reply(rng):
    links = writing.html(*rng.sample(URLS + SHORT, 5))
    text = f"<p>{prose(rng.randrange(12))}{links}"
    moved = redirect(rng.choice(URLS))
    return rng.choice([Reply(text)] * 5 + [moved, Reply(status=404), Reply(status=403)])


def change_web(rng, web, urls):
    web.pages |= {url: some_reply(rng) for url in urls}
    web.pages |= {url: redirect(rng.choice(URLS)) for url in SHORT}
    web.pages[f"{rng.choice(ORIGINS)}/*"] = rng.choice([some_reply(rng), Reply(status=404)])
    if rng.random() < 0.3:  # A site goes over to https.
        web.stand_in = lambda request: hang_up if "http://c." in request.url else None
    # After a 403 from its https twin, a page rightly stays stale.
    web.pages |= {url: Reply(prose(url)) for url in URLS[25:] if web.pages[url].status == 403}


def change_setting(rng, given, choices):
    name = rng.choice(list(choices))
    given[name] = rng.choice([value for value in choices[name] if value != given.get(name)])
    return name, given[name]


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "steps"), [(1, 4), (4, 6)])
def test_a_crawl(tmp_path, web, seed, steps):
    """Limits only widen here, since a narrower one keeps the pages that were fetched."""
    rng, names, story = random.Random(seed), count(), []
    web.pages = Sites()
    change_web(rng, web, URLS)
    listed, once = rng.sample(URLS, 12), {}
    given = {"retries": 0, "checks": "on", "accept_failures": "true", "scope": "any", "depth": 0}

    def new_job():
        return Job(tmp_path / str(next(names)), web).write_list(listed)

    job, old = new_job().build(**given), None
    for _ in range(steps):
        story.append(step := rng.choice(["setting", "depth", "refetch", "refresh", "list"]))
        if step in ("refetch", "refresh"):
            change_web(rng, web, rng.sample(URLS, 8))
        if step == "list":
            listed = rng.sample(listed, 9) + rng.sample(URLS, 4)
        if step in ("refresh", "list"):
            old, job = job.workdir.root, new_job()
        if step == "setting":
            story.append(change_setting(rng, given, NETWORK))
        given["depth"] += step == "depth"
        once = {"refetch": {"refetch": "true"}, "list": {"max_age": "1d"}}.get(step, {})
        work = lambda: job.build(previous=old, **given, **once)  # noqa: B023, E731
        if rng.random() < 0.6:
            kill_within(work, rng.randrange(1, 60))
        work()
        assert_same(job, new_job().build(**given), story, but=CHANGES)
    if old:
        fresh = new_job().build(previous=old, **given)
        assert_same(job, fresh, story)


@pytest.mark.parametrize(("seed", "steps"), [(1, 3), slow(2, 7), slow(3, 7)])
def test_archives(job, web, seed, steps):
    rng, names, story = random.Random(seed), count(), []
    choices = NETWORK | {
        "archive_until": ["none", "2021"],
        "archive_capture": ["earliest", "latest"],
    }
    given, fresh = {"urls": None, "network_identity": "page"}, Job(job.folder, web)

    def add_archive(year):
        replies = {url: some_reply(rng) for url in rng.sample(URLS, 14)}
        records = [
            writing.answer(url, it.status, it.body, year, **it.headers)
            for url, it in replies.items()
        ]
        writing.save(job, f"{year}.warc", records)

    add_archive(2020)
    writing.build(job, **given)
    for year in range(2021, 2021 + steps):
        story.append(step := rng.choice(["setting", "archive", "list", "previous"]))
        if step == "setting":
            story.append(change_setting(rng, given, choices))
        elif step == "list":
            given["urls"] = rng.choice([None, rng.sample(URLS, 15), rng.sample(URLS, 25)])
        else:
            add_archive(year)
        if step == "previous":
            given["previous"] = job.workdir.root
            job.workdir = type(job.workdir)(job.folder / str(next(names)))
        if rng.random() < 0.6:
            kill_within(lambda: writing.build(job, **given), rng.randrange(1, 40))
        if rng.random() < 0.8 or step == "previous":  # Or the next change meets unfinished work.
            writing.build(job, **given)
            assert_same(job, writing.build(fresh, into=str(next(names)), **given), story)
        else:
            change_setting(rng, given, choices)
            writing.build(job, **given)
