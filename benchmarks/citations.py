"""Who cites whom on real pages: `site_links` beside a plain query, and the most cited sites."""

import argparse
from contextlib import closing
from pathlib import Path

from benchmarks.labelled_links import labelled_pages
from benchmarks.measure import job_folder
from recrawl.web.urls import canonical
from tests.driving import Job
from tests.simulated.server import Reply, Web

_PLAIN = """
    SELECT
        domain_of(web.host_of(source_url)) AS source, domain_of(web.host_of(target_url)) AS target,
        count(*), count(DISTINCT source_url)
    FROM links
    WHERE source <> target AND (? = 'all' OR position = 'content')
    GROUP BY ALL
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="see labelled_links.py")
    kind = {"Content-Type": "text/html; charset=utf-8"}
    pages = labelled_pages(parser.parse_args().folder)
    with closing(Web()) as web, job_folder() as folder:
        web.pages = {str(canonical(page.url)): Reply(page.body, headers=kind) for page in pages}
        job = Job(folder, web).write_list(web.pages)
        for position in ("all", "content"):
            given = {"network_identity": "page", "network_position": position}
            job.luigi(**given, sites_cited_by=1).check_returncode()
            found, plain = {*job.sql("FROM site_links")}, {*job.sql(_PLAIN, position)}
            fetched = {site for (site,) in job.sql("SELECT site FROM sites WHERE fetched")}
            among = sum(target in fetched for _, target, *_ in found)
            print(f"{position}: {len(found):,} pairs, {among} of them among the fetched sites")
            print(
                f"  Only in site_links: {found - plain}. Only in the plain query: {plain - found}"
            )
            top = job.sql("SELECT site, cited_by FROM sites ORDER BY cited_by DESC, site LIMIT 12")
            print("  " + ", ".join(f"{site} {count}" for site, count in top))


if __name__ == "__main__":
    main()
