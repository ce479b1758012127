"""Shortcuts in C for the steps that cost a page the most. Each has its twin in Python.

`compiled` is None if the package was installed without a compiler. The results are the same.
"""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

_NAME = f"{__name__}._compiled"

compiled: ModuleType | None = import_module(_NAME) if find_spec(_NAME) else None
