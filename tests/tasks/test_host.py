"""The public tasks as steps of someone else's pipeline."""

import json
import os
import signal
import sys
from pathlib import Path
from textwrap import dedent

import luigi
import pytest

import pipeline
from recrawl import Network, RecrawlError
from recrawl.checkpoints.locks import is_locked
from recrawl.runs import history
from recrawl.storage import fingerprints, steps
from tests.driving import finish, run_luigi, run_python, slow, start, start_python, wait_until
from tests.simulated.server import Reply, page
from tests.test_docs import blocks

A, B, C = "http://a.example/", "http://b.example/", "http://c.example/"
RETCODE = "[retcode]\ntask_failed = 30\n"
HEAD = """
import luigi, pipeline, pathlib

def network(**more):
    return pipeline.BuildNetwork(urls="urls.txt", workdir="run", **more)

class Step(luigi.Task):
    def output(self):
        return luigi.LocalTarget(f"{self.task_family}.out")

    def run(self):
        pathlib.Path(self.output().path).write_text(str(self.param_kwargs))
"""


@pytest.fixture
def host(job, web):
    web.pages |= {A: page(B, C), B: page(A), C: page(A)}
    return job.write_list([A, B]).configure(RETCODE)


def start_host(job, code, *arguments):
    (job.folder / "host.py").write_text(HEAD + dedent(code))
    return start(sys.executable, "-m", "luigi", "--module", "host", *arguments, cwd=job.folder)


def run_host(job, code, *arguments, exit_code=0):
    result = finish(start_host(job, code, *arguments))
    assert result.returncode == exit_code, result.stderr
    return result


@pytest.fixture(params=["local", slow("luigid")])
def scheduler(request):
    if request.param == "local":
        return ["--local-scheduler"]
    return ["--scheduler-url", request.getfixturevalue("cluster").url]


def test_importing_and_constructing_change_nothing(tmp_path):
    code = """
        import atexit, logging, os, signal, sys, threading, luigi

        def state():
            config, loggers = luigi.configuration.get_config(), ["", "luigi-interface", "recrawl"]
            return (
                {name: dict(section) for name, section in config.items()},
                [signal.getsignal(number) for number in signal.valid_signals()],
                [(log.level, log.handlers[:], log.filters[:]) for log in map(logging.getLogger, loggers)],
                sys.excepthook, dict(os.environ), sys.path[:], threading.active_count(),
                os.listdir(), len(os.listdir("/proc/self/fd")),
            )

        sys.argv += ["--module", "pipeline", "BuildNetwork", "--sample", "0.5"]
        before = state()
        import pipeline
        hooks = atexit._ncallbacks()
        for number in range(50):
            for name in pipeline.__all__:
                more = {"format": "csv"} if name == "ExportNetwork" else {}
                task = getattr(pipeline, name)(workdir=f"run{number}", **more)
                assert not task.complete() and task.output() and task.requires() is not None
        assert state() == before and atexit._ncallbacks() == hooks
        ours = {kind.get_task_family() for kind in map(
            luigi.task_register.Register.get_task_cls, luigi.task_register.Register.task_names()
        ) if kind.__module__.startswith("recrawl.tasks.")}
        print(sorted(name for name in ours - set(pipeline.__all__) if not name.startswith("recrawl.")))
    """  # noqa: E501
    assert (
        run_python(code, tmp_path).stdout == "['RecrawlNetworkTask', 'RecrawlTask', 'value_of']\n"
    )


def test_equal_parameters_are_one_task(tmp_path):
    def task(**settings):
        return pipeline.BuildNetwork(urls="urls.txt", workdir=tmp_path, settings=settings)

    one = task(**{"crawl.delay": 2, "crawl.ca_file": Path("ca.pem")})
    assert one is task(**{"crawl.ca_file": "ca.pem", "crawl.delay": 2})
    assert one.task_id != task(**{"crawl.delay": 3}).task_id
    assert pipeline.BuildNetwork.from_str_params(one.to_str_params()).task_id == one.task_id
    with pytest.raises(RecrawlError, match="must be like"):
        pipeline.BuildNetwork(settings="crawl.delay=2")


def test_tasks_tell_their_needs_and_files_before_the_workdir_exists(tmp_path):
    run = tmp_path / "run"
    export = pipeline.ExportNetwork(workdir=run, format="gexf")
    [stored] = export.requires()
    assert stored.output().path == str(run / "network.rcg")

    build = pipeline.BuildNetwork(urls="urls.txt", workdir=run)
    refresh = pipeline.BuildNetwork(previous=run, workdir=tmp_path / "new")
    later = [export, pipeline.AnalyzeNetwork(workdir=run), pipeline.BuildIndex(workdir=run)]
    needs = [task.requires() for task in [*later, refresh, build]]
    assert needs == [[build, later[1]], [build], [build], [build], []]
    assert [
        os.path.relpath(target.path, run)
        for task in [build, *later]
        for target in luigi.task.flatten(task.output())
    ] == [
        "network.rcg",
        "exports/page-gexf/network.gexf",
        "analysis.json",
        "report.html",
        "index/index.json",
    ]
    assert not any(tmp_path.iterdir())


def test_complete_tells_the_truth_and_reads_no_table_and_no_list(host, monkeypatch):
    host.build()

    def task(**more):
        return pipeline.BuildNetwork(urls=host.list, workdir=host.workdir.root, **more)

    with monkeypatch.context() as patch:
        patch.setattr(fingerprints, "checksum", None)
        patch.setattr(steps, "checksum", None)
        real = history.digest
        patch.setattr(history, "digest", lambda path: real(None if path == host.list else path))
        assert task().complete()
        assert task(settings={"crawl.delay": 0}).complete()
        assert not task(settings={"network.redirects": "merge"}).complete()
        assert not task(sample=1).complete()
        assert not task(retry_unreachable=True).complete()
        assert not pipeline.ExportNetwork(workdir=host.workdir.root, format="csv").complete()
    host.write_list([A, B, C])
    assert not task().complete()
    host.write_list([A, B])
    assert task().complete()
    host.workdir.network_file.unlink()
    assert not task().complete()


def test_complete_notices_a_link_that_leads_to_another_old_list(host):
    longer, link = host.folder / "longer.txt", host.folder / "latest.txt"
    longer.write_text(f"{A}\n{B}\n{C}\n")
    link.symlink_to(host.list)
    host.list = link
    task = pipeline.BuildNetwork(urls=link, workdir=host.build().workdir.root)
    assert task.complete()
    link.unlink()
    link.symlink_to(longer)
    assert not task.complete()


def test_a_task_that_was_only_constructed_or_has_failed_changes_no_later_task(host):
    export = pipeline.ExportNetwork(workdir=host.build().workdir.root, format="csv")
    before = export.requires()
    again = pipeline.BuildNetwork(workdir=host.workdir.root, refetch="true")
    assert not again.complete()
    assert export.requires() == before
    again.requires()  # As Luigi does when it schedules it.
    assert export.requires() == [again]
    again.on_failure(ValueError())
    assert export.requires() == before


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
@pytest.mark.slow
def test_luigi_cfg_does_not_undo_one_task_s_settings_through_another(host, start_method):
    host.configure("[network]\nexclude = nothing\n[analysis]\ndamping = 0.5")
    code = f"""
        import multiprocessing

        if __name__ == "__main__":
            multiprocessing.set_start_method({start_method!r})
            tasks = [
                pipeline.ExportNetwork(workdir="run", format="csv"),
                pipeline.AnalyzeNetwork(workdir="run", settings={{"analysis.damping": 0.6}}),
                network(settings={{"network.exclude": "b.example"}}),
            ]
            result = luigi.build(tasks, local_scheduler=True, workers=2, detailed_summary=True)
            assert result.status == luigi.LuigiStatusCode.SUCCESS, result.summary_text
            assert all(task.complete() for task in tasks)
    """
    run_python(HEAD + dedent(code), host.folder)
    assert (host.network()[0], host.run.settings.analysis.damping) == ([A], 0.6)
    assert "Resuming" not in run_python(HEAD + dedent(code), host.folder).stderr


@pytest.mark.slow
def test_settings_may_be_in_toml(host):
    lines = [f'{key[6:]} = "{text}"' for key, text in host.texts().items()]
    (host.folder / "luigi.toml").write_text("\n".join(["[crawl]", *lines, "retries = 7"]))
    (host.folder / "luigi.cfg").unlink()
    # The address is given twice, so that no request goes astray should the file be ignored.
    settings = {"crawl.connect_to": host.defaults["connect_to"]}
    code = f"assert luigi.build([network(settings={settings})], local_scheduler=True)"
    run_python(HEAD + code, host.folder, variables={"LUIGI_CONFIG_PARSER": "toml"})
    assert host.run.settings.crawl.retries == 7


def test_a_task_from_before_the_last_run_is_not_required_again(host):
    earlier = pipeline.BuildNetwork(urls=host.list, workdir=host.workdir.root, sample=1)
    export = pipeline.ExportNetwork(workdir=host.workdir.root, format="csv")
    assert export.requires() == [earlier]
    host.build()
    [stored] = export.requires()
    assert stored.task_family == "recrawl.StoredNetwork"
    assert stored.complete()


def test_an_unrelated_task_that_is_started_twice_runs_once(host):
    code = """
        import os, time

        class Slow(Step):
            def run(self):
                pathlib.Path(f"{os.getpid()}.began").touch()
                while not os.path.exists("go"):
                    time.sleep(0.05)
                super().run()
    """
    arguments = ("Slow", "--local-scheduler", "--lock-pid-dir", host.folder / "pids")
    first = start_host(host, code, *arguments)
    try:
        wait_until(lambda: any(host.folder.glob("*.began")))
        finish(start_host(host, code, *arguments), timeout=30)
    finally:
        (host.folder / "go").touch()
    assert finish(first).returncode == 0
    assert len(list(host.folder.glob("*.began"))) == 1


def test_a_host_s_failure_after_ours_gives_the_host_s_exit_code(host, scheduler):
    code = """
        class Fails(Step):
            def requires(self):
                return network()

            def run(self):
                raise ValueError("the host's own")
    """
    result = run_host(host, code, "Fails", *scheduler, exit_code=30)
    assert "ValueError: the host's own" in result.stderr
    assert host.network() == ([A, B], [(0, 1), (1, 0)])


@pytest.mark.slow
def test_our_failure_is_a_failed_task_with_our_message(host, scheduler):
    code = """
        class After(Step):
            def requires(self):
                return network(settings={"crawl.dealy": 1})
    """
    result = run_host(host, code, "After", *scheduler, exit_code=30)
    assert "RecrawlError: There is no setting crawl.dealy." in result.stderr
    assert not (host.folder / "After.out").exists()


@pytest.mark.slow
def test_two_tasks_share_one_network(host, web, scheduler):
    code = """
        class Left(Step):
            def requires(self):
                return network()

        class Right(Left):
            pass

        class Both(luigi.WrapperTask):
            def requires(self):
                return Left(), Right()
    """
    assert "in 2 lanes" in run_host(host, code, "Both", "--workers", 2, *scheduler).stderr
    assert {file.name for file in host.folder.glob("*.out")} == {"Left.out", "Right.out"}
    assert sorted(web.requested()) == [A, B]
    assert len(host.workdir.manifest().runs) == 1


@pytest.mark.parametrize("again", ["retry_unreachable=True", "refetch='status = 500'"])
@pytest.mark.slow
def test_asking_again_is_complete_once_done_unless_it_has_a_new_name(host, web, again):
    web.pages[B] = Reply(status=500)
    host.configure(retries=0).build(retries=0)
    code = f"""
        import json
        def count(**more):
            task = network({again}, **more)
            assert luigi.build([task], local_scheduler=True) and task.complete()
            return len(json.load(open("run/manifest.json"))["runs"])
        print(count(), count(), count(run_id="tuesday"), count(run_id="tuesday"), count())
    """
    assert run_python(HEAD + dedent(code), host.folder).stdout.splitlines()[-1] == "2 2 3 3 3"


@pytest.mark.parametrize(
    ("tasks", "workers"),
    [
        ("export(), network()", 2),
        slow("network(), export()", 1),
        slow("Exports(), Builds()", 2),
        slow("Exports(), Builds()", 1),
    ],
)
def test_a_network_and_its_export_can_be_asked_for_together(host, web, tasks, workers):
    code = f"""
        def export():
            return pipeline.ExportNetwork(workdir="run", format="edgelist")

        class Exports(Step):
            requires = staticmethod(export)

        class Builds(Step):
            requires = staticmethod(network)

        result = luigi.build([{tasks}], local_scheduler=True, workers={workers}, detailed_summary=True)
        assert result.status == luigi.LuigiStatusCode.SUCCESS, result.summary_text
        assert export().complete() and all(target.exists() for target in export().output())
    """  # noqa: E501
    run_python(HEAD + dedent(code), host.folder)
    assert sorted(web.requested()) == [A, B]


@pytest.mark.slow
def test_an_export_in_a_pipeline_has_the_ranks_of_the_last_analysis(host):
    code = """
        import csv
        for damping in (0.85, 0.2):
            settings = {"analysis.damping": damping}
            analysis = pipeline.AnalyzeNetwork(workdir="run", settings=settings)
            export = pipeline.ExportNetwork(workdir="run", format="csv")
            assert luigi.build([analysis, export], local_scheduler=True)
            rows = csv.DictReader(open("run/exports/page-csv/nodes.csv"))
            pathlib.Path(str(damping)).write_text(next(rows)["pagerank"])
    """
    host.build([A, B, C])
    run_python(HEAD + dedent(code), host.folder)
    first, second = (float((host.folder / name).read_text()) for name in ("0.85", "0.2"))
    assert first > second == pytest.approx(host.sql("SELECT max(pagerank) FROM ranks")[0][0])


def test_modules_of_the_user_s_may_have_the_names_of_our_folders(host):
    for name in ("schemas", "tasks", "checkpoints"):
        (host.folder / f"{name}.py").write_text(f"NAME = {name!r}")
    code = """
        import schemas, tasks, checkpoints
        assert luigi.build([network()], local_scheduler=True)
        print(schemas.NAME, tasks.NAME, checkpoints.NAME)
    """
    assert "schemas tasks checkpoints" in run_python(HEAD + dedent(code), host.folder).stdout
    assert host.network()[0] == [A, B]


def test_a_host_keeps_its_own_names_sections_and_flags(host):
    code = """
        class database(luigi.Config):
            host = luigi.Parameter()
            memory_limit = luigi.Parameter(default="")

        class Command(Step):
            pass

        class Crawl(Step):
            sample = luigi.FloatParameter()
            crawl_delay = luigi.Parameter()
            delay = luigi.IntParameter()
            name = luigi.Parameter()

            def requires(self):
                assert (database().host, database().memory_limit) == ("db.example", "lots")
                return network(), Command()
    """
    database = "[database]\nhost = db.example\nmemory_limit = most"
    host.configure(f"retrys = 1\n{database}\n[Crawl]\ndelay = 9\n{RETCODE}")
    flags = ["--sample", 0.5, "--crawl-delay", "soon", "--database-memory-limit", "lots"]
    ours = ["--crawl-retries", 7, "--name", "BuildNetwork"]
    result = run_host(host, code, "--local-scheduler", "Crawl", *flags, *ours)
    assert "'sample': 0.5, 'crawl_delay': 'soon'" in (host.folder / "Crawl.out").read_text()
    assert (host.run.settings.crawl.retries, host.run.settings.crawl.delay) == (7, 0)
    assert "warning: There is no setting crawl.retrys. Did you mean crawl.retries?" in result.stderr
    assert run_luigi("--workdir", "run", cwd=host.folder).returncode == 30
    host.configure("[database]\nhost = db.example")
    assert run_luigi("--workdir", "run", cwd=host.folder).returncode == 0


@pytest.mark.slow
def test_a_subclass_may_require_the_task_that_writes_its_list(host):
    code = f"""
        class List(Step):
            def run(self):
                pathlib.Path(self.output().path).write_text("{A}\\n{C}")

        class Mine(pipeline.BuildNetwork):
            topic = luigi.Parameter(default="stars")

            def requires(self):
                return List()

            def run(self):
                yield from super().run()
    """
    run_host(host, code, "Mine", "--urls", "List.out", "--workdir", "run", "--local-scheduler")
    assert host.network()[0] == [A, C]


@pytest.mark.slow
def test_our_task_is_the_command_also_in_a_host_s_module(host):
    result = run_host(host, "", "BuildNetwork", "--urls", "nothing.txt", exit_code=30)
    assert result.stderr == f"error: The list {host.folder / 'nothing.txt'} does not exist.\n"


@pytest.mark.slow
def test_luigid_shows_the_progress_of_a_host_s_crawl(host, cluster):
    host.write_list(f"{A}{n}" for n in range(40)).configure(delay=0.2)
    code = "class After(Step):\n    requires = staticmethod(network)"
    cluster.processes.append(start_host(host, code, "After", "--scheduler-url", cluster.url))

    def shown():
        tasks = cluster.ask("task_list", status="RUNNING").values()
        return [task["status_message"] for task in tasks if task["progress_percentage"]]

    wait_until(lambda: "/40" in json.dumps(shown()), pause=0.1)
    assert finish(cluster.processes[0]).returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.slow
def test_the_crawl_ends_with_its_host(host, web, number):
    host.write_list(f"{A}{n}" for n in range(900)).configure(delay=0.1)
    process = start_python(HEAD + "luigi.build([network()], local_scheduler=True)", host.folder)
    wait_until(lambda: len(web.log) > 6)
    process.send_signal(number)
    assert finish(process, timeout=20).returncode == -number  # Its stdout closes with the child.
    wait_until(lambda: not is_locked(host.workdir.run_lock), timeout=5)
    assert len(host.results()) >= 5
    assert not host.workdir.journals()


@pytest.mark.slow
def test_the_manual_s_pipeline(host, web):
    web.pages |= {B: page(A, "/more"), f"{B}more": page("/")}
    (host.folder / "study.py").write_text(blocks("docs/guides/python.md", "python")[1])
    words = ("-m", "luigi", "--module", "study", "CountEdges", "--local-scheduler")
    result = finish(start(sys.executable, *words, cwd=host.folder))
    assert result.returncode == 0, result.stderr
    assert (host.folder / "edges.txt").read_text() == "{'listed': 2, 'wider': 4}\n"
    assert any((host.folder / "wider/exports/page-csv").iterdir())
    assert Network.open(host.folder / "wider/network.rcg").num_nodes == 3
