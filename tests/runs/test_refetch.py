"""--refetch, which asks again for the rows of `pages` that meet a condition."""

import pytest

from recrawl import RecrawlError
from tests.driving import run_luigi
from tests.runs.test_previous import files, next_job, serve
from tests.simulated.server import Reply, page, redirect, text
from tests.tasks.test_kills import kill_at_request

A, B = "http://a.example", "http://b.example"


def test_just_the_rows_that_meet_it_are_fetched_and_the_network_is_rebuilt(job, web):
    urls = [f"{A}/", f"{A}/closed", f"{B}/gone"]
    web.pages |= {urls[0]: page(*urls), urls[1]: Reply(status=403)}
    assert job.build(urls).network() == (urls[:1], [])
    web.pages[urls[1]], web.log = page("/"), []

    result = job.luigi("--refetch", "status = 403")
    assert result.returncode == 0, result.stderr
    assert "Asking again for 1 URL" in result.stderr
    assert web.requested() == [urls[1]]
    assert job.network() == (urls[:2], [(0, 1), (1, 0)])
    assert job.sql("SELECT sum(count) FROM funnel WHERE unit = 'url'") == [(3,)]


def test_it_undoes_a_portal_that_answered_from_the_start(job, web):
    """Its page and its robots.txt were stored, as nothing was known with which to compare them."""
    urls = [f"{A}/", f"{A}/private", f"{B}/"]
    web.pages |= {urls[0]: page(urls[2]), urls[2]: page()}
    web.pages[f"{A}/robots.txt"] = text("User-agent: *\nDisallow: /private")
    web.stand_in = lambda request: (
        Reply("<title>Log in</title>")
        if request.host == "portal.example"
        else redirect("http://portal.example/", 302)
    )
    assert "http://portal.example/" in job.build(urls).network()[0]

    web.stand_in = lambda _: None
    job.build(refetch="outcome = 'redirect'")
    assert job.network() == ([urls[0], urls[2]], [(0, 1)])
    assert job.results().keys() == set(urls)
    assert job.results()[urls[1]] == ("blocked", "robots_ban")


@pytest.mark.slow
def test_a_resume_does_not_repeat_it_but_a_new_command_does(job, web):
    urls = [f"{A}/{n}" for n in range(30)]
    job.build(urls)
    web.log.clear()
    kill_at_request(job, web, 20, "--refetch", "outcome = 'gone'")
    assert job.luigi("--refetch", "outcome = 'gone'").returncode == 0
    assert set(web.requested()) == set(urls)
    assert len(web.requested()) < 30 + 10

    web.log.clear()
    assert run_luigi("--workdir", job.workdir.root, cwd=job.folder).returncode == 0
    assert not web.log
    job.build(refetch="outcome = 'gone'")
    assert sorted(web.requested()) == sorted(urls)


def test_a_bad_condition_is_refused_before_anything_changes(job, web):
    web.pages[f"{A}/"] = Reply("<title>x</title>")
    job.build([f"{A}/"])

    def stored():
        return {path: at for path, at in files(job.workdir).items() if path.is_file()}

    before, web.log = stored(), []
    for condition in (
        "stats = 403",
        "status =",
        "status",
        "title::INT > 0",
        "count(*) > 0",
        "true; DROP VIEW pages",
        "true) UNION ALL (SELECT 'http://b.example/'",
    ):
        with pytest.raises(RecrawlError, match="must be a SQL condition on the view pages"):
            job.build(refetch=condition, retries=7)
    assert {path for path, _ in stored().items() ^ before.items()} <= {
        job.workdir.run_id_file,
        *job.workdir.root.rglob("*lock"),
    }
    assert not web.log


def test_a_condition_may_use_the_other_views_and_may_meet_nothing(job, web, capsys):
    web.pages[f"{A}/"] = page("/linked")
    job.build([f"{A}/", f"{A}/linked", f"{A}/other"])
    web.log.clear()
    job.build(refetch="status = 418")
    assert "No fetched page meets" in capsys.readouterr().err
    job.build(refetch="url IN (SELECT target_url FROM broken_links)")
    assert web.requested() == [f"{A}/linked"]


def test_it_needs_a_crawl(job):
    with pytest.raises(RecrawlError, match="needs a crawl"):
        job.write_list([f"{A}/"]).begin(refetch="true")
    assert not job.workdir.root.exists()


@pytest.mark.slow
def test_in_a_refresh_it_fetches_the_page_whole_however_recent(job, web):
    downloads = serve(web, {f"{A}/": page("/x")})
    job.build([f"{A}/"])
    new = next_job(job, web).build([f"{A}/"], previous=job.workdir.root, max_age="1d")
    assert not web.requested()
    assert new.build(refetch="true").links(f"{A}/") == [f"{A}/x"]
    assert downloads == [f"{A}/"] * 2
