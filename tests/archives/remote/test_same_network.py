"""Each way to an archive gives the network of its local files."""

import re

import pytest

from recrawl.archives import readings
from tests.archives.remote.services import ARCHIVE, CRAWL, MODEL, ODD_URLS, STORE, troubled
from tests.archives.writing import build
from tests.driving import Job, finish, slow, wait_until
from tests.tasks.test_kills import kill_at_request

PATHS = f"{STORE}/crawl-data/{CRAWL}/warc.paths.gz"
INDEX, PLAIN, PAGED = f"commoncrawl:{CRAWL}", f"cdx:{ARCHIVE}/plain/cdx", f"cdx:{ARCHIVE}/paged/cdx"
OLD = [
    f"https://old.example/{path}" for path in ("", "then", "moved", "busy", "same", "dir", "cut")
]
SLICES = {
    "sites": {"archive_sites": "old.example, .odd.example, host.example/@ann"},
    "ending": {"archive_sites": ".example"},
    "list": {"urls": [*MODEL.listed[::3], *OLD, *ODD_URLS, "http://absent.example/"]},
    "list_in_sites": {"urls": MODEL.listed + OLD, "archive_sites": "old.example,docs.z.example"},
    "2016": {"urls": OLD, "archive_until": 2016},
    "earliest": {"archive_sites": "old.example", "archive_capture": "earliest"},
}
QUICK = {"ip_delay": 0, "archive_base_url": STORE}


@pytest.fixture
def local(store, web, tmp_path):
    def result(name):
        if name not in store.known:
            job = build(Job(tmp_path / f"local-{name}", web), store.warcs, **SLICES[name])
            assert job.network()[1]
            store.known[name] = result_of(job)
        return store.known[name]

    return result


def result_of(job):
    return set(job.network()[0]), job.workdir.network_file.read_bytes()


def remote(job, source, name, **more):
    return build(job, source, **job.defaults | QUICK | SLICES[name] | more)


@pytest.mark.parametrize("name", ["sites", *map(slow, ["list_in_sites", "2016"])])
def test_the_static_index(job, front, local, name):
    assert result_of(remote(job, INDEX, name)) == local(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name"), [(PAGED, "ending"), (PLAIN, "list"), (PLAIN, "2016"), (PLAIN, "earliest")]
)
def test_a_cdx_server(job, front, pywb, local, source, name):
    assert result_of(remote(job, source, name)) == local(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "name", "prefix"),
    [
        (PATHS, "sites", ""),
        (PATHS, "sites", "/whole"),
        (INDEX, "list", ""),
        (INDEX, "sites", "/whole"),
        (PLAIN, "sites", ""),
    ],
)
def test_busy_servers_cut_transfers_and_ignored_ranges(
    job, front, pywb, web, local, source, name, prefix
):
    front.fault, front.prefix = troubled(1), prefix
    assert result_of(remote(job, source, name, retry_delay=0.001)) == local(name)
    assert len({(it.url, it.headers["Range"]) for it in web.log}) < len(web.log)


@pytest.mark.slow
@pytest.mark.parametrize(("source", "kills"), [(PATHS, [6]), (INDEX, [3, 10]), (PLAIN, [2, 60])])
def test_kills(job, front, pywb, web, local, source, kills):
    job.is_usual, given = True, QUICK | SLICES["ending"]
    job.command = lambda *words, **more: Job.command(job, *words, **more)[2:]  # Without a list.
    for number in kills:
        kill_at_request(job, web, number, "--archives", source, "--workers", 2, **given)
    read_before, web.log = readings.names(job.workdir), []
    assert job.luigi("--archives", source, **given).returncode == 0
    assert result_of(job) == local("ending")
    assert read_before, "All was lost"
    assert not [it for it in web.log if re.search(r"paths|cluster|/cdx\b", it.url)]


@pytest.mark.slow
def test_workers_under_luigid_share_the_records_and_the_rate(job, front, pywb, web, local, cluster):
    job.is_usual, given = True, {"ip_delay": 0.05, "delay": 0}
    job.write_list(SLICES["list"]["urls"])

    def replays():
        return [request for request in web.log if "id_/" in request.url]

    def await_both(reply, request):
        wait_until(lambda: len({it.connection for it in replays()}) != 1)
        return reply

    front.fault = await_both
    workers = [cluster.start("--archives", PLAIN, **given) for _ in range(2)]
    assert [finish(worker).returncode for worker in workers] == [0, 0]
    assert result_of(job) == local("list")
    assert len({it.url for it in web.log}) == len(web.log)
    first, *rest = (it for it in replays() if it.connection is replays()[0].connection)
    assert rest[-1].started - first.ended >= 2 * 0.05 * (len(rest) - 1) > 0
