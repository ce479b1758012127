"""Imports that wait until they are needed: of an optional or slow library, or of a user's code."""

import pkgutil
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from recrawl.errors import RecrawlError


def from_extra(extra: str, module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RecrawlError(
            f"This needs {error.name}, which comes with the extra `{extra}`: "
            f"pip install '/path/to/recrawl[{extra}]'"
        ) from None


def user_function(key: str, path: str) -> Callable[..., Any]:
    """The function that a setting names as MODULE:FUNCTION."""
    if path.startswith("__main__") or "<" in path:
        raise RecrawlError(
            f"{key} is {path!r}, which another process cannot import. Define the function at the "
            "top of a .py file of its own."
        )
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # The `luigi` command leaves it out.
    try:
        function: Callable[..., Any] = pkgutil.resolve_name(path)
    except Exception as error:  # Importing runs the user's code.
        raise RecrawlError(f"{key} is {path!r}, which fails to import: {error!r}") from None
    if not callable(function):
        raise RecrawlError(f"{key} is {path!r}, but must be MODULE:FUNCTION.")
    return function


def on_demand(package: str, **modules: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which imports each name from its module on first use."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return find
