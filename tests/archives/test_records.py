"""However a file is saved or damaged, it gives its whole records, and only those."""

import bz2
import gzip
import lzma
import random
import zipfile
from itertools import accumulate, product

import pytest
import zstandard

from recrawl.archives import captures, containers, streams, usual
from recrawl.archives.records import Record, records
from recrawl.web import compression
from tests.archives.writing import A, arc, gzipped, http, members, record, wacz

BLOCKS = {f"{A}/{n}": http(random.Random(n).randbytes(150).hex()) for n in range(4)}
WARC = [record("response", url, block) for url, block in BLOCKS.items()]
ARC = arc(BLOCKS)[1:]
DICTIONARY = zstandard.train_dictionary(2000, WARC * 9)
FRAMES = [*map(zstandard.ZstdCompressor(dict_data=DICTIONARY, write_checksum=True).compress, WARC)]
LAYOUTS = {
    "warc": WARC,
    "warc.gz": members(WARC),
    "warc.zst": [*map(zstandard.ZstdCompressor(write_checksum=True).compress, WARC)],
    "arc": ARC,
    "arc.gz": members(ARC),
}


@pytest.fixture
def read(tmp_path):
    def read(content, name="x", most=2**20):
        (path := tmp_path / name).write_bytes(content)
        found, damage = [], []
        for member in containers.members(path.name, path.open("rb"), tmp_path, lambda _: None):
            for item in records(member.stream(lambda _: None), most):
                (found if isinstance(item, Record) else damage).append(item)
            damage += filter(None, [member.flaw])
        return found, damage

    return read


def blocks(found):
    return {one.headers["warc-target-uri"]: bytes(one.block) for one in found}


def all_but(*numbers):
    return {url: block for n, (url, block) in enumerate(BLOCKS.items()) if n not in numbers}


def skippable(data, kind=0x5D):
    return bytes([kind]) + b"\x2a\x4d\x18" + len(data).to_bytes(4, "little") + data


PLAIN = b"".join(WARC)
SAVED = {
    "one member": gzip.compress(PLAIN),
    "members of any size": gzipped(PLAIN[n : n + 97] for n in range(0, len(PLAIN), 97)),
    "an empty member": gzipped([WARC[0], b"", *WARC[1:]]),
    "xz": lzma.compress(PLAIN),
    "bzip2": bz2.compress(PLAIN),
    "zstd": b"".join(map(zstandard.compress, WARC)),
    "zstd of any size": b"".join(zstandard.compress(PLAIN[n : n + 97]) for n in range(0, 9999, 97)),
    "zstd with a dictionary": skippable(DICTIONARY.as_bytes()) + b"".join(FRAMES),
    "zstd with a packed dictionary": skippable(zstandard.compress(DICTIONARY.as_bytes()))
    + skippable(b"an extension", 0x50).join(FRAMES),
    "zstd around gzip": zstandard.compress(gzipped(WARC)),
    "wacz": wacz({"a.warc.gz": gzipped(WARC[:2]), "b.warc": gzipped(WARC[2:])}),
    "zip": wacz({"a.warc": PLAIN, "._a.warc": b"x"}, zipfile.ZIP_DEFLATED),
    "wacz of wacz": wacz({"a.wacz": wacz({"a.warc.gz": gzipped(WARC)})}),
    "gzipped twice": gzip.compress(gzipped(WARC)),
    "no closing": b"".join(one[:-4] for one in WARC),
    "more closing": b"\r\n".join([b"", *WARC, b""]),
    "bare line feeds": b"".join(one.replace(b"\r\n", b"\n", 8) for one in WARC),
    "an old version": PLAIN.replace(b"WARC/1.0", b"WARC/0.18"),
    "brackets": b"".join(record("response", f"<{url}>", block) for url, block in BLOCKS.items()),
    "arc": b"".join(ARC),
    "arc 2": b"".join(one.replace(b"/html ", b"/html 200 ab12 - 209 x.arc ", 1) for one in ARC),
    "arc with a charset": b"".join(one.replace(b"/html ", b"/html; charset=l1 ", 1) for one in ARC),
}


@pytest.mark.parametrize("how", SAVED)
def test_however_it_is_saved(read, how):
    found, damage = read(SAVED[how])
    assert (blocks(found), damage) == (BLOCKS, [])


HEADERS = [
    *(b"X: y\r\n", b"X:\r\n", b"X :  y \r\n", b"X: y\n", b"X: y\r\n z\r\n", b"no colon\r\n"),
    *(b"X: \xe9\r\n", "X: \xe9\r\n".encode(), b"X: %b\r\n" % bytes(40_000).replace(b"\0", b"y")),
    *(b"X: y\r\nx: z\r\n", b"WARC-Type: request\r\n", b"WARC-Type: metadata\r\n"),
    *(b"Content-Type: application/warc-fields\r\n", b"Content-Length: 1\r\n"),
    b"WARC-Protocol: h2\r\nWARC-Protocol: tls/1.3\r\n",
]


@pytest.mark.parametrize("kind", ["response", "request", "metadata"])
@pytest.mark.parametrize("block", [b"", b"GET / HTTP/1.1\r\n\r\n", b"POST /", http("\r\n\r\n")])
def test_the_short_cut_for_usual_records_changes_no_meaning(read, monkeypatch, kind, block):
    def meanings(content):
        found, damage = read(content)
        return [(one.offset, one.length, told(one)) for one in found], [d.offset for d in damage]

    def told(one):
        meant = captures.meaning(one)
        return "GET" if isinstance(meant, captures.Request) and meant.is_get else meant

    plain = record(kind, f"{A}/", block)
    odd = [plain.replace(b"\r\n", b"\r\n" + line, 1) for line in HEADERS]
    odd += (plain[:size] + WARC[0] for size in range(10, 250, 9))
    files = [gzipped([plain, one, plain]) for one in odd]
    assert usual.split(plain)
    quickly = [*map(meanings, files)]
    monkeypatch.setattr(usual, "split", lambda _: None)
    assert quickly == [*map(meanings, files)]


def test_the_short_cut_takes_a_repeated_field():
    twice = WARC[0].replace(b"\r\n", b"\r\nWARC-Protocol: h2\r\nWARC-Protocol: tls/1.3\r\n", 1)
    assert usual.split(twice)[1] == BLOCKS[f"{A}/0"]


def test_a_member_may_have_any_gzip_header(read):
    first = members(WARC)[0]
    for flag, field in ((4, b"\2\0sl"), (8, b"name\0"), (16, b"comment\0")):
        member = first[:3] + bytes([flag]) + first[4:10] + field + first[10:]
        assert compression.gunzip_member(member, 2**20) == WARC[0]
        assert blocks(read(member + gzipped(WARC[1:]))[0]) == BLOCKS


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_record_has_its_place(read, layout):
    sizes = [*map(len, LAYOUTS[layout])]
    found, _ = read(b"".join(LAYOUTS[layout]))
    places = [*zip(accumulate(sizes, initial=0), sizes, strict=False)]
    assert [(one.offset, one.length) for one in found] == places


# In a plain ARC file, one line feed is all that closes a record, which shows too little.
@pytest.mark.parametrize(
    ("layout", "rest"),
    sorted({*product(LAYOUTS, ["nothing", "zeros", "another file"])} - {("arc", "another file")}),
)
def test_a_cut_anywhere_costs_only_its_record(read, layout, rest):
    first, second, *others = LAYOUTS[layout]
    tail = {"nothing": b"", "zeros": bytes(999), "another file": b"".join(others)}[rest]
    for size in range(1, len(second) - 12, 7):  # The last bytes only close a record.
        found, damage = read(first + second[:size] + tail)
        assert blocks(found) == (all_but(1) if tail.strip(b"\0") else all_but(1, 2, 3)), size
        assert [place.offset for place in damage] == [len(first)], size


@pytest.mark.parametrize("layout", ["warc.gz", "warc.zst", "arc.gz"])
def test_a_flipped_bit_costs_at_most_its_record(read, layout):
    pieces = LAYOUTS[layout]
    for number in (0, 1, 3):
        start = len(b"".join(pieces[:number]))
        for place in range(start, start + len(pieces[number]), 5):
            (content := bytearray(b"".join(pieces)))[place] ^= 4
            found, damage = read(content, f"x.{layout}")
            assert blocks(found) in (BLOCKS, all_but(number) if damage else BLOCKS), place
            assert [place.offset for place in damage] in ([], [start])


@pytest.mark.parametrize("join", [b"".join, gzipped])
@pytest.mark.parametrize("length", [b"9", b"500", b"1200", b"9" * 15, b"-1", b"x"])
def test_a_wrong_length_costs_only_its_record(read, join, length):
    wrong = WARC[1].replace(b"Length: %d" % len(BLOCKS[f"{A}/1"]), b"Length: " + length)
    found, damage = read(join([WARC[0], wrong, *WARC[2:]]))
    assert blocks(found) == all_but(1)
    assert [place.offset for place in damage] == [len(join(WARC[:1]))]


@pytest.mark.parametrize("layout", ["warc", "warc.gz", "warc.zst", "arc.gz"])
def test_junk_between_records_costs_none(read, layout):
    found, damage = read(b"<h1>Not found</h1>\n".join([b"", *LAYOUTS[layout]]), f"x.{layout}")
    assert (blocks(found), len(damage)) == (BLOCKS, 4)


def test_a_cut_container_gives_the_records_before_the_cut(read):
    whole = wacz({"a.warc.gz": gzipped(WARC)})
    found, damage = read(whole[: whole.index(members(WARC)[3]) + 50])
    assert (blocks(found), bool(damage)) == (all_but(3), True)
    found, damage = read(gzip.compress(PLAIN, 0)[: -len(WARC[3])])
    assert (blocks(found), bool(damage)) == (all_but(3), True)


@pytest.mark.parametrize("join", [b"".join, gzipped, lambda ones: gzip.compress(b"".join(ones), 1)])
def test_only_the_start_of_a_large_record_is_kept(read, join, monkeypatch):
    monkeypatch.setattr(streams, "_MAX_AT_ONCE", 2**20)
    noise = random.Random(1).randbytes(2**20) + gzipped(WARC) + bytes(3 * 2**20)
    found, damage = read(join([record("response", "big", noise), *WARC]), most=1000)
    assert (blocks(found), damage) == ({"big": noise[:1000]} | BLOCKS, [])
    assert [one.is_kept_whole for one in found] == [False, True, True, True, True]


def test_a_container_is_not_unpacked_without_end(read):
    found, damage = read(bz2.compress(PLAIN + bytes(2**22)))
    assert blocks(found) == BLOCKS
    assert "more than 200 times" in damage[-1]
