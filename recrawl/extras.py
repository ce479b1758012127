"""Imports that wait until they are needed, because a library is optional or slow to load."""

from collections.abc import Callable
from importlib import import_module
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


def on_demand(package: str, **modules: str) -> Callable[[str], Any]:
    """A `__getattr__` for a package, which imports each name from its module on first use."""

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(modules[name]), name)

    return find
