"""Shares out the files that a lane may have open."""

import resource
from typing import NamedTuple

from recrawl.errors import RecrawlError

IDLE_CONNECTIONS = 4096  # With half as many, a busy lane closes those that it is about to use.
LOOK_UPS = 1024
_LEAST_LOOK_UPS = 128
_SPARE_FILES = 128


class Allowance(NamedTuple):
    connections: int
    look_ups: int


def allowance(transfers: int) -> Allowance:
    """Raises the limit on open files as needed, and as far as the system lets it."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    # A transfer has a socket, and perhaps a file for its body.
    needed = 2 * transfers + _LEAST_LOOK_UPS + _SPARE_FILES
    limit = needed + IDLE_CONNECTIONS + LOOK_UPS - _LEAST_LOOK_UPS
    if hard != resource.RLIM_INFINITY:
        limit = min(limit, hard)
    if limit < needed:
        raise RecrawlError(
            f"crawl.connections = {transfers} needs {needed} open files, and the limit is {hard}. "
            "Lower the setting, or raise the limit (ulimit -Hn)."
        )
    if soft != resource.RLIM_INFINITY and soft < limit:
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    look_ups = min((limit - needed) // 2, LOOK_UPS - _LEAST_LOOK_UPS)
    return Allowance(transfers + limit - needed - look_ups, _LEAST_LOOK_UPS + look_ups)
