"""The C code for the steps that cost a page the most.

`compiled` is None if the package was installed without a compiler. Links then have no positions.
All else has a twin in Python, with the same results.
"""

from importlib import import_module
from importlib.resources import files
from importlib.util import find_spec
from types import ModuleType

_NAME = f"{__name__}._compiled"

compiled: ModuleType | None = import_module(_NAME) if find_spec(_NAME) else None

MODEL_FILE = files(__name__) / "positions.f32"
model = MODEL_FILE.read_bytes()
"""The weights for positions.c."""
