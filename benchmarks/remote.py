"""Archives on nginx and in MinIO: the rate of streaming, a slice's bytes, and the same network."""

import argparse
import gzip
import os
import random
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import botocore.session

from benchmarks import nginx
from benchmarks.archives import capture
from benchmarks.measure import Usage, job_folder, luigi, measure
from recrawl.terminal import amount_of_bytes
from tests.archives.remote import services
from tests.driving import free_port
from tests.simulated.server import Web

ENDINGS = 100
KEYS = {"AWS_ACCESS_KEY_ID": "benchmark", "AWS_SECRET_ACCESS_KEY": "benchmark-secret"}
FILE = f"crawl-data/{services.CRAWL}/warc/0.warc.gz"
INDEX = f"commoncrawl:{services.CRAWL}"


def write_crawl(pages: Path, root: Path) -> None:
    """Each page once under each of 100 endings, in a random order as Common Crawl has them."""
    listed = (line.split("\t") for line in (pages / "urls.tsv").read_text().splitlines())
    bodies = {url: gzip.decompress((pages / name).read_bytes()) for name, url in listed}
    copies = [(url, ending) for url in bodies for ending in range(ENDINGS)]
    random.Random(0).shuffle(copies)
    (root / FILE).parent.mkdir(parents=True)
    with (root / FILE).open("wb") as file:
        for url, ending in copies:
            host = url.split("/")[2]
            moved = f"{host}.e{ending}.example"
            body = bodies[url].replace(f"//{host}/".encode(), f"//{moved}/".encode())
            file.write(capture(url.replace(host, moved, 1), body))
    services.write_index(root, (root / FILE).parent, block=3000)
    print(f"{len(copies):,} pages in {amount_of_bytes((root / FILE).stat().st_size)}")


@contextmanager
def minio(program: Path, folder: Path, buckets: dict[str, Path]) -> Iterator[int]:
    """Yields its port."""
    user, password = KEYS.values()
    variables = {"MINIO_ROOT_USER": user, "MINIO_ROOT_PASSWORD": password, "HOME": str(folder)}
    variables |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off"}
    address = f"127.0.0.1:{(port := free_port())}"
    command = [str(program), "server", "--quiet", "--address", address, str(folder / "minio")]
    with subprocess.Popen(command, env=variables, stderr=subprocess.DEVNULL) as process:
        try:
            nginx.await_listening("127.0.0.1", port)
            client: Any = botocore.session.get_session().create_client(
                "s3", endpoint_url=f"http://{address}"
            )
            for name, root in buckets.items():
                client.create_bucket(Bucket=name)
                for path in filter(Path.is_file, root.rglob("*")):
                    with path.open("rb") as file:
                        client.put_object(Bucket=name, Key=str(path.relative_to(root)), Body=file)
            yield port
        finally:
            process.terminate()


def build(folder: Path, source: object, *flags: object, **options: Any) -> tuple[Usage, bytes]:
    """Also returns the network. With `until`, it is killed then, and resumed."""
    shutil.rmtree(folder / "run", ignore_errors=True)
    command = luigi("BuildNetwork", "--archives", source, *flags)
    if options:
        measure(command, folder, **options)
    return measure(command, folder, limit=600), (folder / "run" / "network.rcg").read_bytes()


def compare_streams(folder: Path, url: str, secure: list[object], runs: int) -> None:
    download = ["curl", "-s", "--cacert", "ca.pem", "-o", "copy.warc.gz", url]
    sources = {"local": folder / "root" / FILE, "https": url, "s3": f"s3://large/{FILE}"}
    found: dict[str, list[tuple[Usage, bytes]]] = {name: [] for name in sources}
    for name in [*sources] * runs:
        found[name].append(build(folder, sources[name], *secure, "--network-identity", "url"))
    medians = {name: sorted(it)[runs // 2][0] for name, it in found.items()}
    for name, usage in medians.items():
        print(
            f"{name:6} {usage.seconds:5.1f} s, {medians['local'].seconds / usage.seconds:.2f} of "
            f"the local rate, {amount_of_bytes(usage.largest_process)} in the largest process"
        )
    print(f"curl   {measure(download, folder).seconds:5.1f} s more, to download it first")
    (folder / "copy.warc.gz").unlink()
    require_same(*(network for results in found.values() for _, network in results))


def compare_slices(folder: Path, base: str, secure: list[object]) -> None:
    sites = ["--archive-sites", ".e7.example"]
    local, expected = build(folder, folder / "root" / FILE, *sites)
    os.truncate(folder / "bytes.log", 0)
    usage, network = build(folder, INDEX, *sites, *secure, "--archive-base-url", base)
    sent = [*map(int, (folder / "bytes.log").read_text().split())]
    share = sum(sent) / (folder / "root" / FILE).stat().st_size
    print(
        f"A slice of 1% takes {len(sent)} requests, {amount_of_bytes(sum(sent))} or {share:.2%} of "
        f"the bytes, and {usage.seconds:.1f} s. From the local file it takes {local.seconds:.1f} s."
    )
    streamed, whole = build(folder, f"{base}/{FILE}", *sites, *secure)
    print(f"By streaming the whole file it takes {streamed.seconds:.1f} s.")
    require_same(expected, network, whole)


def compare_troubled_buckets(folder: Path, port: int) -> None:
    """A third of the answers are 503, others are cut, and each run is killed once."""
    os.environ["AWS_ENDPOINT_URL"] = "http://s3.example"
    with closing(Web()) as web:
        services.Front(web, {"s3.example": port}).fault = services.troubled(0)
        flags = ["--archive-sites", ".example", "--archive-base-url", "s3://small", "--workers", 2]
        flags += ["--crawl-connect-to", web.connect_to, "--crawl-retry-delay", 0.01]
        networks = [build(folder, folder / "small", *flags)[1]]
        for source in ("s3://small/*/*/warc/*.gz", INDEX):
            web.log.clear()
            networks.append(build(folder, source, *flags, until=lambda: len(web.log) > 8)[1])
            print(f"{source} in a troubled bucket: {len(web.log)} requests")
    require_same(*networks)


def require_same(*networks: bytes) -> None:
    if len(set(networks)) > 1:
        raise SystemExit("The networks differ")
    print(f"All {len(networks)} networks have the same {len(networks[0]):,} bytes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path, help="a folder of .html.gz files, with a urls.tsv")
    parser.add_argument(
        "minio", type=Path, help="the program, as conda-forge's minio-server has it"
    )
    parser.add_argument("--runs", type=int, default=3, help="the median one is reported")
    options = parser.parse_args()

    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ |= KEYS | {"AWS_EC2_METADATA_DISABLED": "true"}
    with job_folder() as folder:
        write_crawl(options.pages, root := folder / "root")
        services.write_store(folder / "small")
        server, log = f"root {root}; access_log bytes.log bytes;", "log_format bytes $bytes_sent;"
        secure: list[object] = ["--crawl-ca-file", "ca.pem", "--crawl-allow-private", "true"]
        with (
            nginx.serving(folder, server, http=log, tls_names=["127.0.0.1"]) as port,
            minio(options.minio, folder, {"large": root, "small": folder / "small"}) as s3_port,
        ):
            compare_troubled_buckets(folder, s3_port)
            os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{s3_port}"
            compare_streams(folder, f"https://127.0.0.1:{port}/{FILE}", secure, options.runs)
            compare_slices(folder, f"https://127.0.0.1:{port}", secure)


if __name__ == "__main__":
    main()
