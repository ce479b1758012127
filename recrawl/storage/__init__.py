"""Where a workdir's files lie, and how they are read and written."""

from typing import TYPE_CHECKING

from recrawl.extras import on_demand

if TYPE_CHECKING:
    from recrawl.storage.database import Connection
    from recrawl.storage.run import Run
    from recrawl.storage.steps import SETTLED, Step
    from recrawl.storage.work import Work
    from recrawl.storage.workdir import Workdir

__all__ = ["SETTLED", "Connection", "Run", "Step", "Work", "Workdir"]

# The process that reads a spreadsheet has no memory to spare for DuckDB.
__getattr__ = on_demand(
    __name__,
    Connection="recrawl.storage.database",
    Run="recrawl.storage.run",
    SETTLED="recrawl.storage.steps",
    Step="recrawl.storage.steps",
    Work="recrawl.storage.work",
    Workdir="recrawl.storage.workdir",
)
