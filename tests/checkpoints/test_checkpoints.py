import json
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from recrawl.checkpoints import CheckpointError, locks, receipts
from recrawl.checkpoints.journal import Journal, salvage
from recrawl.checkpoints.publish import publishing
from recrawl.checkpoints.receipts import Basis

ROWS = [{"text": "one\ntwo"}, {"text": "é"}, {"text": ""}]


@pytest.fixture
def journal(tmp_path):
    journal = Journal(tmp_path / "journal")
    for row in ROWS:
        journal.append(row)
    journal.close()
    return journal.path


def rows_after_recovery(path, content):
    path.write_bytes(content)
    salvage(path, copy := path.with_name("copy"))
    return [json.loads(line)["row"] for line in copy.read_bytes().splitlines()]


@pytest.mark.parametrize("filler", [b"", b"\0" * 64])
def test_a_journal_torn_at_any_byte_keeps_its_whole_rows(journal, filler):
    whole = journal.read_bytes()
    for size in range(len(whole) + 1):
        assert (
            rows_after_recovery(journal, whole[:size] + filler) == ROWS[: whole[:size].count(b"\n")]
        )


def test_a_changed_byte_never_gives_a_changed_row(journal):
    whole = journal.read_bytes()
    for place in range(len(whole)):
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        assert rows_after_recovery(journal, changed) == ROWS[: whole[:place].count(b"\n")]


def test_a_failed_draft_leaves_the_old_file(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")

    def fail():
        with publishing(path) as draft:
            draft.write_text("ne")
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_receipt_is_for_its_basis_and_knows_its_files(tmp_path):
    output, path = tmp_path / "output", tmp_path / "receipt"
    output.write_text("1")
    assert receipts.load(path) is None
    receipts.issue(path, basis := Basis(inputs={"a": (1,)}, reads={"urls": "x"}), [output])
    receipt = receipts.load(path)
    assert receipt.is_for(basis)
    assert receipt.is_for(replace(basis, reads={"urls": "x", "empty": ""}))
    for field in ("logic", "settings", "inputs", "reads"):
        assert not receipt.is_for(replace(basis, **{field: {"urls": 2}}))
    assert (list(receipt.files(path)), receipt.knows(output)) == ([output], True)
    output.write_text("2")
    assert not receipt.knows(output)


def test_shared_holders_keep_out_an_exclusive_one(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "PATIENCE", 0)
    path, runs = tmp_path / "lock", [ExitStack() for _ in range(3)]
    for run in runs[:2]:
        run.enter_context(locks.held(path, shared=True))
    with pytest.raises(CheckpointError, match="Another run"):
        runs[2].enter_context(locks.held(path, shared=False))
    for run in runs[:2]:
        assert locks.is_locked(path)
        run.close()
    assert not locks.is_locked(path)
