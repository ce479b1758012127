"""Fingerprints the code of an extractor or a scorer, without running it.

The code is the function's module, and the user's own modules that it imports. Comments, layout and
the version of Python change nothing. Installed libraries and data files are not looked at.
"""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from recrawl.extras import user_function

KEYS = ("focus.scorer", "crawl.extractor")

_OURS = ("recrawl", "pipeline")
_EMPTY_FIELDS = re.compile(r", \w+=\[\]|\w+=\[\](, )?")  # Versions of Python differ in these.


def fingerprints(settings: dict[str, Any]) -> dict[str, str]:
    """Each function's fingerprint, by its setting. One is left out if its source is not found."""
    found = {key: _fingerprint(settings[key]) for key in KEYS if settings[key]}
    return {key: value for key, value in found.items() if value}


def require(settings: dict[str, Any]) -> None:
    """Imports each function that the settings name, and raises if that fails."""
    for key in filter(settings.get, KEYS):
        user_function(key, settings[key])


def _fingerprint(function: str) -> str | None:
    module = function.partition(":")[0]
    for root in (*map(Path, sys.path), Path.cwd()):
        if trees := _trees(root, module):
            return hashlib.sha256(repr(sorted(trees.items())).encode()).hexdigest()
    return None


def _trees(root: Path, module: str) -> dict[str, str]:
    """The syntax of a module and of all that it imports from the same folder, by file."""
    own, is_installed = module.partition(".")[0], root.name.endswith("-packages")
    trees, names = {}, [module]
    while names:
        name = names.pop()
        if (top := name.partition(".")[0]) != own and (is_installed or top in _OURS):
            continue
        for file in _files(root, name):
            if str(file) not in trees:
                trees[str(file)] = ""  # Broken code counts as other code, and fails on its import.
                with suppress(SyntaxError, ValueError, RecursionError, ImportError, OSError):
                    tree = ast.parse((root / file).read_bytes())
                    trees[str(file)] = _EMPTY_FIELDS.sub("", ast.dump(tree))
                    names += _imports(tree, ".".join(file.parent.parts))
    return trees


def _files(root: Path, name: str) -> Iterator[Path]:
    """Those that an import of the name runs. Its last parts may name something within a module."""
    folder = Path()
    for part in name.split("."):
        files = (folder / part / "__init__.py", folder / f"{part}.py")
        yield from (file for file in files if (root / file).is_file())
        folder /= part


def _imports(tree: ast.AST, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
