"""What is declared about each setting: how it is written, and what a change of it does.

No other module keeps a list of settings. One that needs, say, all settings that redo the network
asks the declarations.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from keyword import iskeyword
from typing import Any, TypedDict, TypeVar, Unpack

T = TypeVar("T")


@dataclass(frozen=True)
class Setting:
    """With none of the effects below, a new value only governs the requests that follow."""

    default: str
    parse: Callable[[str], Any]
    help: str
    redoes: tuple[str, ...] = ()
    """The names of the stages whose results depend on it."""
    names_file: bool = False
    """An edit to that file counts as a change of the value, for `lifts` and for `shapes`."""
    by_content: bool = False
    """It names a file, and those stages depend on the file's content rather than its path."""
    lifts: tuple[str, ...] = ()
    """The details of refusals that a higher number, `true` or another file may overturn. URLs
    that ended with one of them are then requested again. A `*` matches any ending."""
    frozen: bool = False
    """It decides what is stored for a page, so a workdir refuses another value."""
    reads_list: bool = False
    """It decides how the list is read, so a workdir refuses a value that gives other URLs."""
    shapes: bool = False
    """It changes which nodes and edges there are, so a refresh warns if it differs."""
    has_items: bool = False
    """It names several things, so a program may give it as a list."""
    is_private: bool = False
    """Its value tells of the user or their machine, as a file's path always does."""
    refetches: Callable[[Any, Any], bool] | None = None
    """Given the previous crawl's value and a refresh's, whether pages must be fetched whole."""

    def is_loosened(self, old: Any, new: Any) -> bool:
        are_ordered = isinstance(old, int | float) and isinstance(new, int | float)
        return bool(new > old if are_ordered else new != old)


class Effects(TypedDict, total=False):
    redoes: tuple[str, ...]
    names_file: bool
    by_content: bool
    lifts: tuple[str, ...]
    frozen: bool
    reads_list: bool
    shapes: bool
    has_items: bool
    is_private: bool
    refetches: Callable[[Any, Any], bool]


def setting(default: str, parse: Callable[[str], T], help: str, **effects: Unpack[Effects]) -> T:
    """Declares a field of a group of settings. The default is written as a user would type it."""
    return field(default=parse(default), metadata={"is": Setting(default, parse, help, **effects)})


def declared(group: type) -> dict[str, Setting]:
    return {member.name.removesuffix("_"): member.metadata["is"] for member in fields(group)}


def field_name(name: str) -> str:
    return f"{name}_" if iskeyword(name) else name
