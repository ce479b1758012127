"""pycurl alone over HTTPS. Arguments: ADDRESS:PORT, a CA bundle, and 1 to keep that in memory."""

import sys
from pathlib import Path

import pycurl


def main(address: str, bundle: str, is_cached: str) -> None:
    curl, fetched = pycurl.Curl(), 0
    curl.setopt(pycurl.WRITEFUNCTION, len)
    curl.setopt(pycurl.CONNECT_TO, [f"::{address}"])
    curl.setopt(pycurl.CAINFO, bundle)
    # With a folder of certificates too, curl keeps none between handshakes.
    curl.setopt(pycurl.CAPATH, None if is_cached == "1" else ".")
    for url in Path("urls.txt").read_text().split():
        for target in (f"{url}robots.txt", url):
            curl.setopt(pycurl.URL, target)
            curl.perform()
        fetched += curl.getinfo(pycurl.RESPONSE_CODE) == 200
    Path("fetched.txt").write_text(str(fetched))


if __name__ == "__main__":
    main(*sys.argv[1:])
