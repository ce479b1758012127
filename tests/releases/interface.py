"""Lists the public names of the recrawl that is installed. As a script, it prints them as JSON."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pipeline
import recrawl
from recrawl import analysis, errors, focus

TASKS = ("BuildNetwork", "ImportNetwork", "AnalyzeNetwork", "ExportNetwork", "BuildIndex")
COMMANDS = ("status", "why", "sql", "search", "serve")


def interface():
    """By name, a list that a later release may make longer, but must not otherwise change."""
    found = {}
    for task in TASKS:
        parameters = getattr(pipeline, task).get_params()
        found[f"{task} by position"] = [name for name, kind in parameters if kind.positional]
        for name, kind in parameters:
            found[f"{task}.{name}"] = [type(kind).__name__]
    words = " ".join(_help("luigi", "--module", "pipeline", "BuildNetwork", "--help-all").split())
    for flag, default in re.findall(
        r"(--\w+-[\w-]+) \w+ (?:(?! --\w+-\S+ [A-Z]).)*?t: (\S+)\)", words
    ):
        found[f"luigi {flag}"] = [default]
    for command in COMMANDS:
        for flag in re.findall(r"^  (--[\w-]+)", _help("recrawl", command), re.M):
            found[f"recrawl {command} {flag}"] = []

    network = recrawl.Network
    for name in (name for name in dir(network) if not name.startswith("_")):
        found[f"Network.{name}"] = _parameters(getattr(network, name))
    for name in analysis.__all__:
        member = getattr(analysis, name)
        found[f"analysis.{name}"] = _parameters(member) if callable(member) else list(member)
        if callable(member):
            found[f"analysis.{name} gives"] = _fields(inspect.signature(member).return_annotation)
    for module in (recrawl, errors):
        for name, member in vars(module).items():
            if isinstance(member, type) and issubclass(member, Exception):
                bases = [base.__name__ for base in member.__mro__]
                found[f"{module.__name__}.{name}"] = bases[::-1]
    found["focus.PageText"] = _fields(focus.PageText)
    return found


def _help(program, *arguments):
    command = [Path(sys.executable).with_name(program), *arguments, "--help"]
    with TemporaryDirectory() as empty:
        return subprocess.check_output(command, cwd=empty, env={"COLUMNS": "999"}, text=True)


def _parameters(member):
    if not callable(member):
        return []
    parameters = inspect.signature(member).parameters.values()
    return [f"{each.kind.name} {each.replace(annotation=each.empty)}" for each in parameters]


def _fields(result):
    return list(getattr(result, "_fields", None) or result.__struct_fields__)


if __name__ == "__main__":
    print(json.dumps(interface()))
