"""A generated old list gives the network of pages that it means."""

import os
import signal

import pytest

from recrawl.cli.summary import summary
from tests.driving import Job, finish, slow, wait_until
from tests.identity.sites import suspects
from tests.simulated.old_web import OldWeb

SETTINGS = {"network_identity": "page", "retries": 0}


@pytest.mark.parametrize("seed", [1, slow(2), slow(3)])
def test_the_flag_gives_the_true_network(job, web, seed):
    old = OldWeb(seed)
    old.serve_on(web)
    job.build(old.listed, retries=0)
    by_url = old.score(*job.network())
    assert by_url.found_edges < 0.7 * by_url.edges
    assert "--network-identity page folds or drops those" in summary(job.run)

    score = old.score(*job.build(**SETTINGS).network())
    assert score.lost == []
    assert score.found_edges >= 0.98 * score.edges
    assert len(score.false_nodes) <= 0.01 * score.nodes
    assert len(old.kinds.items() & suspects(job).items()) >= 0.9 * len(old.kinds)

    totals = dict(job.sql("SELECT unit, sum(count) FROM funnel GROUP BY unit"))
    [(links,)] = job.sql("SELECT sum(distinct_links + repeated_links) FROM stored.settled")
    assert (totals["url"], totals["link"]) == (len(job.results()), links)
    assert f"What became of the list's {len(old.listed)} entries" in summary(job.run)


@pytest.mark.slow
def test_kills_among_the_checks_change_no_byte(job, web, tmp_path):
    old = OldWeb(4)
    old.serve_on(web)
    calm = Job(tmp_path / "calm", web).build(old.listed, **SETTINGS)
    checks = {url for (url,) in calm.sql("SELECT url FROM checks")}

    web.log.clear()
    job.write_list(reversed(old.listed))
    for share in (0.05, 0.4, 0.8, 1):
        process = job.start("--workers", 2, **SETTINGS, delay=0.01)
        wait_until(lambda share=share: len(checks & {*web.requested()}) >= share * len(checks))
        os.killpg(process.pid, signal.SIGKILL)
        finish(process)
    result = job.luigi(**SETTINGS, delay=0.01)

    assert result.returncode == 0, result.stderr
    assert job.workdir.network_file.read_bytes() == calm.workdir.network_file.read_bytes()
    assert {url for (url,) in job.sql("SELECT url FROM checks")} == checks
    assert web.shortest_gap() >= 0.01
