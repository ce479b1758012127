"""Any input is read or refused with a message, and one past a limit is refused within 1 GB."""

import gzip
import multiprocessing
import resource
import struct
import zlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.fuzzing import TARGETS, A

MB = 2**20


def with_crc(row):
    return b'{"crc":"%08x","row":%b}\n' % (zlib.crc32(row), row)


def network(nodes, edges, *streams, per_block=16_384, flags=0):
    return struct.pack("<QQIII", nodes, edges, per_block, 1024, flags) + b"\xfe\xfe".join(streams)


FOUND_BY_FUZZING = [
    ("journals", with_crc(b'{""0":{"n": 1}}')),
    ("network", network(1, 0, b"\0", b"", b"", b"", b"http://a.exampl", flags=3)),
]


@pytest.mark.parametrize(("name", "data"), FOUND_BY_FUZZING)
def test_what_fuzzing_found(name, data, tmp_path):
    TARGETS[name][0](data, tmp_path)


@pytest.mark.parametrize("name", TARGETS)
def test_good_input_with_a_piece_replaced(name, tmp_path):
    read, seeds = TARGETS[name]

    @given(st.sampled_from(seeds), st.integers(0, 300), st.integers(0, 9), st.binary(max_size=4))
    def test(seed, start, length, piece):
        start %= len(seed)
        read(seed[:start] + piece + seed[start + length :], tmp_path)

    test()


def packed(*pieces):
    return gzip.compress("".join(pieces).encode(), 1)


XML_BOMBS = {
    "nested": lambda: packed("<urlset>", "<a>" * 8_000_000),
    "attribute": lambda: packed('<urlset><url a="', "x" * 40 * MB, '"/>'),
    "comment": lambda: packed("<urlset><!--", "x" * 40 * MB),
    "names": lambda: packed("<urlset>", *(f"<t{n}/>" for n in range(2_000_000))),
    "entities": lambda: packed(
        '<!DOCTYPE urlset [<!ENTITY a "', "x" * 50_000, '">]><urlset>', "&a;" * MB
    ),
}
HUGE = {
    **{f"sitemaps {kind}": make for kind, make in XML_BOMBS.items()},
    **{f"lists {kind}": lambda make=make: b"\0" + make() for kind, make in XML_BOMBS.items()},
    "sitemaps tags": lambda: packed("<urlset>", "<a/>" * 12_000_000),
    "sitemaps breaks": lambda: packed("<urlset>", "<url><<" * 7_000_000),
    "sitemaps lines": lambda: packed("http:a\n" * 7_000_000),
    "sitemaps zeros": lambda: gzip.compress(bytes(100 * MB), 1) * 20,
    "sitemaps members": lambda: gzip.compress(b"") * 2_000_000,
    "robots wildcards": lambda: b"User-agent: *\n" + b"Disallow: /*a*a*a*a*a*a*b$\n" * 19_000,
    "robots sitemaps": lambda: b"".join(b"Sitemap: %d\n" % n for n in range(35_000)),
    "lists line": lambda: b"\0" + packed("x" * 100 * MB) * 12,
    "lists lines": lambda: b"\0" + packed(("," * 65_000 + "\n") * 300),
    "lists keys": lambda: (
        b"\2"
        + packed(
            *("{" + ",".join(f'"{n}.{k}":1' for k in range(3000)) + "}\n" for n in range(1000))
        )
    ),
    "lists brackets": lambda: b"\2" + b"[" * 60_000,
    "lists quote": lambda: b"\1" + packed(f'url,n\n{A}/,"', "x\n" * 20 * MB),
    "edges line": lambda: packed("1" * 100 * MB) * 12,
    "edges cells": lambda: packed(("1," * 32_000 + "\n") * 201),
    "edges blanks": lambda: packed("\n" * 3 * MB, "x"),
    "queries brackets": lambda: b"(" * 10 * MB,
    "journals zeros": lambda: bytes(100 * MB),
    "journals brackets": lambda: with_crc(b"[" * MB),
    "network gaps": lambda: network(3, 3, b"\3", b"\0", bytes(200 * MB), b""),
    "network urls": lambda: network(1, 0, b"\0", b"", b"", b"", b"\n" * 200 * MB, flags=1),
    "network block": lambda: network(2**32, 0, bytes(2**27), b"", b"", b"", per_block=2**32 - 1),
}


def read_within_limits(name, path):
    resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
    resource.setrlimit(resource.RLIMIT_CPU, (30, 30))  # This does not depend on the machine's load.
    TARGETS[name][0](path.read_bytes(), path.parent)


@pytest.mark.slow
@pytest.mark.parametrize("case", HUGE)
def test_input_past_a_limit_takes_little_memory_and_time(case, tmp_path):
    (path := tmp_path / "input").write_bytes(HUGE[case]())
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    reader = context.Process(target=read_within_limits, args=(case.split()[0], path), daemon=True)
    reader.start()
    reader.join()
    assert reader.exitcode == 0
