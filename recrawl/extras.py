"""The parts whose libraries the main job does without."""

from importlib import import_module
from types import ModuleType

from recrawl.errors import RecrawlError


def from_extra(extra: str, module: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise RecrawlError(
            f"This needs {error.name}, which comes with the extra `{extra}`: "
            f"pip install '/path/to/recrawl[{extra}]'"
        ) from None
