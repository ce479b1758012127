"""pycurl alone, as the limit: one request at a time per host, and the bodies thrown away."""

from itertools import groupby
from pathlib import Path
from urllib.parse import urlsplit

import pycurl


def main() -> None:
    urls = Path("urls.txt").read_text().split()
    multi, queues, fetched = pycurl.CurlMulti(), {}, 0
    for _, group in groupby(urls, key=lambda url: urlsplit(url).netloc):
        curl = pycurl.Curl()
        curl.setopt(pycurl.WRITEFUNCTION, len)
        queues[curl] = list(group)
    idle = list(queues)
    while queues:
        for curl in idle:
            if queues[curl]:
                curl.setopt(pycurl.URL, queues[curl].pop())
                multi.add_handle(curl)
            else:
                del queues[curl]
        if not idle:
            multi.select(1.0)
        multi.perform()
        _, idle, failed = multi.info_read()
        if failed:
            raise SystemExit(str(failed))
        for curl in idle:
            multi.remove_handle(curl)
            fetched += curl.getinfo(pycurl.RESPONSE_CODE) == 200
    Path("fetched.txt").write_text(str(fetched))


if __name__ == "__main__":
    main()
