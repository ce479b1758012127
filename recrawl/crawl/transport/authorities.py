"""The authorities that are trusted: those of `crawl.ca_file`, or else the system's.

As for any program that uses OpenSSL, the variables SSL_CERT_FILE and SSL_CERT_DIR say where the
system's are. curl would ignore them.
"""

import os
import re
import ssl
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from recrawl.errors import RecrawlError

_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")


def read(ca_file: str | None) -> list[bytes]:
    """Each one's certificate, in PEM."""
    system = ssl.get_default_verify_paths()
    file = ca_file or os.environ.get("SSL_CERT_FILE") or system.cafile
    folders = os.environ.get("SSL_CERT_DIR") or system.capath
    paths = [Path(file)] if file else []
    for folder in folders.split(os.pathsep) if folders and not ca_file else []:
        paths += filter(Path.is_file, Path(folder).glob("*.[0-9]"))
    try:
        found = [_PEM.findall(path.read_bytes()) for path in paths]
    except OSError as error:
        raise _unusable(error.filename, error.strerror) from None
    if file and not found[0]:
        raise _unusable(file, "none is in PEM format")
    return sorted({pem for pems in found for pem in pems})


def file_for_curl(ca_file: str | None, scratch: Path) -> str | None:
    """One file with the trusted certificates, which curl reads once, or None for its default."""
    if ca_file or not _has_variables():
        return ca_file
    (bundle := scratch / "authorities.pem").write_bytes(b"\n".join(read(None)))
    return str(bundle)


def digest_of_variables() -> str:
    """A digest of the certificates that the variables name. It is empty if there are none."""
    with suppress(RecrawlError):  # A lane reports that, and a run without one needs none.
        if _has_variables():
            return sha256(b"".join(read(None))).hexdigest()
    return ""


def _has_variables() -> bool:
    return bool(os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"))


def _unusable(file: str, reason: str | None) -> RecrawlError:
    return RecrawlError(
        f"The trusted certificates in {file} cannot be read ({reason}). "
        "Check crawl.ca_file, or else the variable SSL_CERT_FILE."
    )
