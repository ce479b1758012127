"""Turns `recrawl build FILE ...` into `luigi --module pipeline BuildNetwork --urls FILE ...`."""

import argparse
import difflib
from pathlib import Path
from typing import Any

import luigi
from luigi.cmdline import luigi_run
from luigi.task_register import Register

import pipeline
from recrawl.cli.screens import SCREENS
from recrawl.settings import flag
from recrawl.tasks.runtime.flags import Flags

_QUOTE = "Put a pattern in quotes, and a list before --archives."
_SHOWN_OF_LUIGI = ("workers", "scheduler_url")


def main(name: str, words: list[str]) -> None:
    """Luigi would find a mistake too, but answers it with several screens of flags."""
    screen = SCREENS[name]
    usage = screen.text(name).partition("\n")[0].removeprefix("usage: ")
    parser = argparse.ArgumentParser(
        f"recrawl {name}", usage, add_help=False, argument_default=argparse.SUPPRESS
    )
    parser.add_argument("--help-all", action="help", help="Show this")
    known = _parameters(getattr(pipeline, screen.task))
    for option, (parameter, is_shown) in known.items():
        form: dict[str, Any] = {"metavar": "VALUE"}
        if isinstance(parameter, luigi.BoolParameter):
            is_bare = parameter.parsing == parameter.IMPLICIT_PARSING
            form = {
                "const": None,
                **({"action": "store_const"} if is_bare else form | {"nargs": "?"}),
            }
        words_of_help = parameter.description.replace("%", "%%") if is_shown else argparse.SUPPRESS
        parser.add_argument(option, dest=option, help=words_of_help, **form)
    parsed, rest = parser.parse_known_args(words)
    given, file_flag = vars(parsed), flag(screen.positional)
    # The shell may have turned a pattern into two files, of which the second is no list.
    is_expanded = rest and ("--archives", rest[0]) in zip(words, words[2:], strict=False)
    is_free = screen.positional and file_flag not in given and not is_expanded
    if is_free and rest and not rest[0].startswith("-"):
        given[file_flag] = rest.pop(0)
    if rest:
        near = difflib.get_close_matches(rest[0].partition("=")[0], known, 1, 0.7)
        near = [f"--workdir {rest[0]}"] if Path(rest[0]).is_dir() else near
        advice = f"Did you mean {near[0]}?" if near else f"See recrawl {name} --help."
        parser.error(f"{rest[0]} is not expected. {_QUOTE if is_expanded else advice}")
    flags = (option if text is None else f"{option}={text}" for option, text in given.items())
    luigi_run(["--module", "pipeline", screen.task, *flags])


def _parameters(task: type[luigi.Task]) -> dict[str, tuple[Any, bool]]:
    """Each flag that Luigi takes for the task, and whether --help-all shows it."""
    found = {flag(name): (parameter, name != "run_id") for name, parameter in task.get_params()}
    for family, is_bare, name, parameter in Register.get_all_params():
        is_shown = family == Flags.get_task_family() or (is_bare and name in _SHOWN_OF_LUIGI)
        if name not in ("help", "help_all", "module"):
            found[flag(name if is_bare else f"{family}.{name}")] = parameter, is_shown
    return found
