"""A remark to the user, and the command that would give more."""

import shlex
from typing import NamedTuple

from recrawl.storage import Workdir


class Advice(NamedTuple):
    words: str
    command: str | None = None


def task(name: str, workdir: Workdir, *flags: str) -> str:
    return shlex.join(["recrawl", name, "--workdir", str(workdir.root), *flags])
