"""`recrawl serve`: read-only pages on 127.0.0.1. Jinja escapes every value."""

import logging
import socket
from functools import lru_cache

import flask
from flask.typing import ResponseReturnValue
from werkzeug.serving import make_server

from recrawl.errors import EXPECTED, RecrawlError
from recrawl.search import neighbours
from recrawl.search.catalog import Catalog
from recrawl.search.engine import MAX_RESULTS, Engine
from recrawl.search.syntax import QueryError
from recrawl.storage import views
from recrawl.storage.run import Run
from recrawl.storage.workdir import Workdir
from recrawl.terminal import counted

PER_PAGE = 10

_ADDRESS = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def serve(workdir: Workdir, port: int, thesaurus: str | None) -> None:
    app = application(workdir, thesaurus)
    try:
        listener = socket.create_server((_ADDRESS, port))
    except (OSError, OverflowError) as error:
        raise RecrawlError(
            f"Port {port} cannot be used ({error}). Name another with --port."
        ) from None
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with listener:
        server = make_server(_ADDRESS, port, app, threaded=True, fd=listener.fileno())
        print(f"Serving on http://{_ADDRESS}:{listener.getsockname()[1]}/ until Ctrl-C", flush=True)
        server.serve_forever()


def application(workdir: Workdir, thesaurus: str | None = None) -> flask.Flask:
    app = flask.Flask(__name__, static_folder=None)
    app.config["TRUSTED_HOSTS"] = [_ADDRESS, "localhost"]  # No other site can pose as this one.
    app.jinja_env.filters |= {"counted": counted, "n": "{:,}".format}
    app.jinja_env.globals |= {"workdir": workdir, "per_page": PER_PAGE}
    opened = lru_cache(maxsize=1)(lambda *_: Engine(workdir, thesaurus))

    def engine() -> Engine:
        """Opens the engine anew if the index was rebuilt, or another thesaurus was set."""
        catalog = Catalog.of(workdir)
        return opened(catalog and catalog.folder, Run.load(workdir).settings.search.thesaurus)

    @app.get("/")
    def search() -> ResponseReturnValue:
        text = flask.request.args.get("q", "").strip()
        page = min(max(flask.request.args.get("page", 1, type=int), 1), MAX_RESULTS // PER_PAGE)
        answer = engine().search(text, PER_PAGE, (page - 1) * PER_PAGE) if text else None
        has_more = answer and page * PER_PAGE < min(answer.total, MAX_RESULTS)
        values = {"answer": answer, "page": page, "has_more": has_more, "catalog": engine().catalog}
        return flask.render_template("search.html", **values)

    @app.get("/page/<int:node>")
    def page(node: int) -> ResponseReturnValue:
        engine()
        with views.session(Run.load(workdir)) as db:
            found = neighbours.surroundings(db, workdir, node) or flask.abort(404)
        return flask.render_template("page.html", **found)

    @app.get("/report.html")
    def report() -> ResponseReturnValue:
        if workdir.report_file.exists():
            return flask.send_file(workdir.report_file)
        advice = f"luigi --module pipeline AnalyzeNetwork --workdir {workdir.root}"
        return flask.render_template(
            "base.html", problem=f"There is no report yet. Run: {advice}"
        ), 404

    def explain(error: Exception) -> ResponseReturnValue:
        status = 400 if isinstance(error, QueryError) else 503
        return flask.render_template("base.html", problem=str(error)), status

    @app.errorhandler(404)
    def missing(_: Exception) -> ResponseReturnValue:
        return flask.render_template("base.html", problem="There is no such page."), 404

    @app.after_request
    def guard(response: flask.Response) -> flask.Response:
        response.headers.update(_HEADERS)
        return response

    for kind in EXPECTED:
        app.register_error_handler(kind, explain)
    engine()
    return app
