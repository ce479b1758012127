"""Stores what discovery knows, so that a small step writes little.

The table `reach` has at most two parts: all rows as they once were, and those that have changed
since. A part's name is RULES-STEP-FOLLOWING-SCOPE, with `-c` after it for the changes. RULES is a
hash of all the rules, FOLLOWING one of those for following links, and SCOPE one of the sites that
were in scope.
"""

from pathlib import Path
from typing import NamedTuple

from recrawl.checkpoints.checksums import is_intact
from recrawl.crawl.planning.discovery import rules
from recrawl.storage import Run, Work, scripts, tables

_ROWS_PER_CHANGE = 8  # With more changes than this allows, all rows are written anew.


class _Part(NamedTuple):
    step: int
    rules: str
    following: str
    scope: str
    is_changes: bool
    path: Path


def tidy(run: Run) -> None:
    """Deletes the parts that are outdated or damaged, or were made under other rules."""
    following = rules.following_key(run)
    parts = _parts(run)
    valid = [part for part in parts if part.following == following and is_intact(part.path)]
    kept = [part for part in valid if not part.is_changes][-1:]
    kept += [part for part in valid if kept and part.step > kept[0].step][-1:]
    for part in set(parts) - set(kept):
        part.path.unlink()


def forget(run: Run) -> None:
    """Has discovery begin at the list again, since links that it has followed may be gone."""
    for part in _parts(run):
        part.path.unlink()


def withdraw_old_choice(work: Work) -> None:
    """If the limits have changed, the URLs that were chosen and not yet fetched wait again."""
    if (parts := _parts(work.run)) and parts[-1].rules != rules.key(work.run):
        scripts.run(work.db, __package__, "reach", "withdraw")
        save(work, parts[-1].scope)


def stored_scope(run: Run) -> str | None:
    return parts[-1].scope if (parts := _parts(run)) else None


def save(work: Work, scope: str) -> None:
    db, run, scratch = work.db, work.run, work.scratch
    [(changes, rows)] = db.execute("FROM reach_sizes").fetchall()
    step = max((part.step for part in _parts(run)), default=0) + 1
    name = f"{rules.key(run)}-{step:06}-{rules.following_key(run)}-{scope}"
    if changes * _ROWS_PER_CHANGE < rows:
        name, query = f"{name}-c", "SELECT *, true AS is_change FROM changes"
    else:
        query = "SELECT *, false AS is_change FROM sorted_reach"
    tables.write_sealed(db, "reach", query, run.workdir.part("reach", name), scratch)
    tidy(run)
    work.renew("reach")


def _parts(run: Run) -> list[_Part]:
    found = []
    for path in run.workdir.parts("reach"):
        key, step, following, scope, mark, *_ = path.name.split(".")[0].split("-") + [""] * 4
        number = int(step) if step.isdecimal() else 0
        found.append(_Part(number, key, following, scope, bool(mark), path))
    return sorted(found, key=lambda part: part.step)
