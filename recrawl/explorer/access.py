"""Any user of the machine can reach the server. A token keeps a private workdir private."""

import secrets
import stat
from contextlib import suppress
from hashlib import sha256
from itertools import chain
from pathlib import Path

import flask

_REFUSAL = (
    "This workdir is private. Open the address that `recrawl serve` has printed, with its token."
)


def token_for(root: Path) -> str | None:
    """It is None if others may read all of the workdir anyway."""
    if all(folder.stat().st_mode & stat.S_IXOTH for folder in root.parents):
        with suppress(OSError):
            if all(map(_is_public, chain([root], root.rglob("*")))):
                return None
    return secrets.token_urlsafe(24)


def _is_public(path: Path) -> bool:
    needed = stat.S_IROTH | stat.S_IXOTH * path.is_dir()
    return path.stat().st_mode & needed == needed


def admit(token: str) -> flask.Response | None:
    """Gives a refusal, unless the address or the cookie has the token."""
    request = flask.request
    name = f"recrawl-{sha256(token.encode()).hexdigest()[:8]}"  # All ports share their cookies.
    offered = (request.args.get("token", ""), request.cookies.get(name, ""))
    if not any(secrets.compare_digest(text.encode(), token.encode()) for text in offered):
        return flask.Response(_REFUSAL, 403, mimetype="text/plain")

    @flask.after_this_request
    def remember(response: flask.Response) -> flask.Response:
        response.set_cookie(name, token, httponly=True, samesite="Strict")
        return response

    return None
