"""A workdir on NFS that may only be read. The locks here behave as flock(2) says that NFS's do."""

import errno
import fcntl
import os
import struct

import pytest

from recrawl.checkpoints import locks
from recrawl.cli import main
from tests.driving import Job
from tests.simulated.server import page

A = "http://a.example/"


def nfs_flock(file, operation):
    """It locks the file's bytes, and an exclusive lock needs a file that is open for writing."""
    kind = fcntl.F_WRLCK if operation & fcntl.LOCK_EX else fcntl.F_RDLCK
    if kind == fcntl.F_WRLCK and not file.writable():
        raise OSError(errno.EBADF, os.strerror(errno.EBADF))
    command = fcntl.F_OFD_SETLK if operation & fcntl.LOCK_NB else fcntl.F_OFD_SETLKW
    fcntl.fcntl(file, command, struct.pack("hhqqi4x", kind, os.SEEK_SET, 0, 0, 0))


def mount_read_only(folder, monkeypatch):
    real = os.access

    def access(path, mode):
        return real(path, mode) and not (mode & os.W_OK and str(path).startswith(str(folder)))

    monkeypatch.setattr(os, "access", access)
    monkeypatch.setattr(fcntl, "flock", nfs_flock)


@pytest.mark.parametrize("shared", [False, True])
def test_a_reader_sees_whether_a_run_is_going_on(tmp_path, monkeypatch, shared):
    mount_read_only(tmp_path, monkeypatch)
    with locks.held(tmp_path / "lock", shared=shared):
        assert locks.is_locked(tmp_path / "lock")
    assert not locks.is_locked(tmp_path / "lock")


def test_it_is_read_and_refreshed(job, web, monkeypatch, capsys):
    web.pages[A] = page()
    root = job.build([A]).workdir.root
    job.workdir.run_lock.touch()
    files = {path: path.stat().st_mtime_ns for path in root.rglob("*")}
    mount_read_only(root, monkeypatch)
    for words in (["status"], ["status", "--json"], ["why", f"{A}x"], ["sql", "FROM pages"]):
        assert main([*words, "--workdir", str(root)]) == 0, capsys.readouterr().err
    assert Job(job.folder / "new", web).build([A], previous=root).network() == ([A], [])
    assert {path: path.stat().st_mtime_ns for path in root.rglob("*")} == files
