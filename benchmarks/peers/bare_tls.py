"""pycurl alone over HTTPS. Arguments: ADDRESS:PORT, a CA bundle, and the hosts for each handle.

Each new handle loads the bundle.
"""

import sys
from pathlib import Path

import pycurl


def main(address: str, bundle: str, hosts_per_handle: str) -> None:
    fetched = 0
    for number, url in enumerate(Path("urls.txt").read_text().split()):
        if number % int(hosts_per_handle) == 0:
            curl = pycurl.Curl()
            curl.setopt(pycurl.WRITEFUNCTION, len)
            curl.setopt(pycurl.CONNECT_TO, [f"::{address}"])
            curl.setopt(pycurl.CAINFO, bundle)
        for target in (f"{url}robots.txt", url):
            curl.setopt(pycurl.URL, target)
            curl.perform()
        fetched += curl.getinfo(pycurl.RESPONSE_CODE) == 200
    Path("fetched.txt").write_text(str(fetched))


if __name__ == "__main__":
    main(*sys.argv[1:])
