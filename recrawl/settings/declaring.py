"""What is said of each setting."""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any, TypeVar

T = TypeVar("T")


class Kind(Enum):
    FROZEN = "frozen"  # Changes what is stored for a page, so a workdir refuses another value.
    LIST = "list"  # Frozen too, unless the list comes out the same.
    REBUILDING = "rebuilding"  # Redoes the stages after the crawl.
    FREE = "free"  # Governs further requests only.


@dataclass(frozen=True)
class Setting:
    default: str
    parse: Callable[[str], Any]
    help: str
    kind: Kind


def setting(default: str, parse: Callable[[str], T], help: str, kind: Kind = Kind.FREE) -> T:
    return field(default=parse(default), metadata={"is": Setting(default, parse, help, kind)})


def declared(group: type) -> dict[str, Setting]:
    return {member.name: member.metadata["is"] for member in fields(group)}
