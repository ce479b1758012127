"""The server and its routes. It listens on 127.0.0.1, and Jinja escapes every value."""

import logging
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial

import flask
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import NotFound
from werkzeug.serving import make_server

from recrawl.errors import EXPECTED, RecrawlError
from recrawl.explorer import access, preparing, wording
from recrawl.explorer.explorer import Explorer
from recrawl.explorer.keeper import NotReady
from recrawl.explorer.views import drawings, finding, overview, page, progress, site
from recrawl.storage import Workdir
from recrawl.storage.database import SqlError

_ADDRESS = "127.0.0.1"
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'self' 'unsafe-inline'; "
    "script-src 'self'; img-src 'self' data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-cache",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


def serve(workdir: Workdir, port: int, thesaurus: str | None, cache_folder: str | None) -> None:
    for stop in (signal.SIGTERM, signal.SIGHUP):  # These too must remove the cache.
        if signal.getsignal(stop) is signal.SIG_DFL:
            signal.signal(stop, signal.default_int_handler)
    explorer = Explorer(workdir, thesaurus, cache_folder)
    with closing(explorer.keeper), _listener(port) as listener:
        if thesaurus:
            explorer.engine()  # A mistake in the flag shows at once.
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        app = application(explorer, token := access.token_for(workdir.root))
        server = make_server(_ADDRESS, port, app, threaded=True, fd=listener.fileno())
        home = wording.address(f"http://{_ADDRESS}:{listener.getsockname()[1]}/", token=token)
        print(f"Serving on {home} until Ctrl-C", flush=True)
        if preparing.has_network(explorer.run):
            with suppress(NotReady):
                explorer.keeper.cache(patience=0)
        server.serve_forever()


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((_ADDRESS, port))
    except (OSError, OverflowError) as error:
        raise RecrawlError(
            f"Port {port} cannot be used ({error}). Name another with --port."
        ) from None


def application(explorer: Explorer, token: str | None = None) -> flask.Flask:
    app = flask.Flask(__name__)
    app.config["TRUSTED_HOSTS"] = [_ADDRESS, "localhost"]  # No other site can pose as this one.
    app.jinja_env.trim_blocks = app.jinja_env.lstrip_blocks = True
    app.jinja_env.filters |= wording.FILTERS
    app.jinja_env.globals |= {"workdir": explorer.workdir, "with_args": wording.with_args}
    routes: dict[str, Callable[..., ResponseReturnValue]] = {
        "/": _home,
        "/page": page.by_url,
        "/page/<int:node>": page.by_id,
        "/site": site.show,
        "/map": drawings.site_map,
        "/map.svg": drawings.map_file,
        "/report.html": drawings.report,
        "/status": progress.show,
    }
    for rule, view in routes.items():
        app.add_url_rule(rule, rule, partial(view, explorer))
    for kind in (*EXPECTED, SqlError):
        app.register_error_handler(kind, _explain)
    app.register_error_handler(NotFound, _missing)
    app.register_error_handler(NotReady, _preparing)
    if token:
        app.before_request(partial(access.admit, token))
    app.after_request(_guard)
    return app


def _home(explorer: Explorer) -> ResponseReturnValue:
    text = flask.request.args.get("q", "").strip()
    return finding.show(explorer, text) if text else overview.show(explorer)


def _explain(error: Exception) -> ResponseReturnValue:
    problem = str(error)
    if isinstance(error, SqlError):
        problem += " If reloading does not help, start the server again, with an empty --cache."
    return flask.render_template("base.html", problem=problem), 503


def _missing(error: NotFound) -> ResponseReturnValue:
    is_ours = error.description != NotFound.description
    problem = error.description if is_ours else "There is no such page."
    return flask.render_template("base.html", problem=problem), 404


def _preparing(_: NotReady) -> ResponseReturnValue:
    return flask.render_template("preparing.html"), 503, {"Refresh": "1", "Retry-After": "5"}


def _guard(response: flask.Response) -> flask.Response:
    response.headers.update(_HEADERS)
    return response
