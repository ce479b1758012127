"""What today's code corrects or protects, it also does in the workdirs of a release."""

import shutil

import pytest

from recrawl import RecrawlError
from recrawl.analysis import stage as analysis
from recrawl.search import indexing
from tests.driving import carry_out, run_luigi
from tests.releases.conftest import later_releases
from tests.releases.web import A
from tests.storage.test_user_files import edited, saved


def test_a_new_network_deletes_its_results_but_nothing_of_the_user_s(release):
    job = release.job("finished")
    root = job.workdir.root
    changed = {edited(root / name) for name in ("exports/page-csv/nodes.csv", "report.html")}
    changed.add((root / "exports/page-csv/edges.csv").read_bytes())
    added = ("index/synonyms.txt", "index/old/notes.txt", "checkpoints/derived/notes.txt")
    own = {name: edited(root / name) for name in added}

    job.build(network_links="cross-site")
    assert set(saved(job.workdir).values()) == changed
    assert {name: (root / name).read_bytes() for name in added} == own
    assert {path.name for path in job.workdir.index.iterdir()} == {"synonyms.txt", "old"}
    assert [path.name for path in job.workdir.derived.iterdir()] == ["notes.txt"]
    assert not job.workdir.analysis_file.exists()


@later_releases
def test_a_new_report_and_a_new_index_leave_the_user_s_files(release):
    workdir = release.job("finished").workdir
    report, notes = edited(workdir.report_file), workdir.index / "old/notes.txt"
    edited(notes)
    indexing.WRITE_INDEX.revoke(release.job("finished").run)
    carry_out([*analysis.STAGES, *indexing.STAGES], workdir)
    assert saved(workdir) == {"report-saved-1.html": report}
    assert notes.exists()
    assert len(list(workdir.index.glob("*/"))) == 2


@later_releases
def test_any_task_counts_the_dead_anew_and_keeps_the_network_and_the_index(release, web):
    workdir = release.job("finished").workdir
    kept = [path for path in workdir.derived.glob("*.npz") if path.stem != "communities"]
    kept.append(workdir.index / "index.json")
    times, network = [path.stat().st_mtime_ns for path in kept], workdir.network_file.read_bytes()
    result = run_luigi("--workdir", "finished", "--crawl-connect-to", web.connect_to, cwd=".")
    assert result.returncode == 0, result.stderr
    assert "1  dead: 1 not_found" in result.stdout
    assert "2  unknown: 1 robots_ban, 1 server_error" in result.stdout
    assert "1 robots_ban, 1 server_error" in workdir.report_file.read_text()
    assert [path.stat().st_mtime_ns for path in kept] == times
    assert workdir.network_file.read_bytes() == network
    assert (web.log, saved(workdir)) == ([], {})


def test_another_crawl_that_is_copied_over_its_workdir_is_refused(release):
    other = release.job("other").build([f"{A}/"])
    shutil.copytree(other.workdir.root, release.folder / "killed", dirs_exist_ok=True)
    with pytest.raises(RecrawlError, match=r"two different crawls.*fetched for another list"):
        release.job("killed").build([f"{A}/"])
