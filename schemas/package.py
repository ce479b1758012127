"""The tables of a data package."""

import tomllib
from importlib.resources import files

TABLES = tomllib.loads(files(__package__).joinpath("package.toml").read_text(encoding="utf-8"))
