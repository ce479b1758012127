"""The authorities that are trusted: those of `crawl.ca_file`, or else the system's.

As for any program that uses OpenSSL, the variables SSL_CERT_FILE and SSL_CERT_DIR say where the
system's are. curl would ignore them.
"""

import os
import ssl
from pathlib import Path

from recrawl.errors import RecrawlError
from recrawl.settings import CrawlSettings
from recrawl.web import certificates


def read(settings: CrawlSettings) -> list[bytes]:
    """Each one's certificate, in PEM."""
    system = ssl.get_default_verify_paths()
    file = settings.ca_file or os.environ.get("SSL_CERT_FILE") or system.cafile
    folders = os.environ.get("SSL_CERT_DIR") or system.capath
    paths = [Path(file)] if file else []
    for folder in folders.split(os.pathsep) if folders and not settings.ca_file else []:
        paths += filter(Path.is_file, Path(folder).glob("*.[0-9]"))
    try:
        return sorted({pem for path in paths for pem in certificates.in_pem(path.read_bytes())})
    except OSError as error:
        raise RecrawlError(
            f"The trusted certificates in {error.filename} cannot be read ({error.strerror}). "
            "Check crawl.ca_file, or else the variable SSL_CERT_FILE."
        ) from None


def file_for_curl(settings: CrawlSettings, scratch: Path) -> str | None:
    """None leaves curl its default. Only if they are in one file does it read them just once."""
    if settings.ca_file or not (os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR")):
        return settings.ca_file
    (bundle := scratch / "authorities.pem").write_bytes(b"\n".join(read(settings)))
    return str(bundle)
