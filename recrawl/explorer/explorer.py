"""What the server holds open for one workdir."""

from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING, cast

import flask

from recrawl.explorer.cache import Cache
from recrawl.explorer.keeper import Keeper
from recrawl.extras import from_extra
from recrawl.search.catalog import Catalog
from recrawl.storage import Run, Workdir

if TYPE_CHECKING:
    from recrawl.search.engine import Engine

_PATIENCE = 5.0


class Explorer:
    def __init__(self, workdir: Workdir, thesaurus: str | None, cache_folder: str | None) -> None:
        self.workdir, self._thesaurus = workdir, thesaurus
        Run.load(workdir)
        self._engine = lru_cache(maxsize=1)(self._open_engine)
        self.keeper, self.threads = Keeper(workdir, cache_folder), ThreadPoolExecutor(2)

    @property
    def run(self) -> Run:
        return Run.load(self.workdir)

    def cache(self) -> Cache:
        """A browser gets a page that reloads itself if this takes long. A program waits."""
        is_browser = "text/html" in flask.request.accept_mimetypes.values()
        return self.keeper.cache(_PATIENCE if is_browser else None)

    def engine(self) -> "Engine | None":
        """It is opened anew if the index was rebuilt, or another thesaurus was set."""
        catalog = Catalog.of(self.workdir)
        return self._engine(catalog and catalog.folder, self.run.settings.search.thesaurus)

    def _open_engine(self, folder: str | None, _: str | None) -> "Engine | None":
        if not folder:
            return None
        module = from_extra("search", "recrawl.search.engine")
        return cast("Engine", module.Engine(self.workdir, self._thesaurus))
