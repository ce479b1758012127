"""The five tasks under their short names, each with a `--help` that fits on a screen."""

from typing import NamedTuple


class Screen(NamedTuple):
    task: str
    purpose: str
    flags: str
    example: str
    positional: str = ""
    """The task's parameter that may be given without its flag."""

    def text(self, name: str) -> str:
        return (
            f"usage: recrawl {name}{' [FILE]' * bool(self.positional)} [flags]\n\n"
            f"{self.purpose.capitalize()}.\n{self.flags}"
            f"  --help-all                  show all flags\n\nexample:\n  {self.example}"
        )


SCREENS = {
    "build": Screen(
        "BuildNetwork",
        "fetch a list's pages, and build the link network between them",
        """
  FILE, or --urls FILE        the list: text, CSV, a spreadsheet, JSON and more
  --workdir DIR               where all is stored; name it alone to resume
  --workers N                 processes that fetch (default: 1)
  --crawl-contact ADDRESS     your mail address or URL, for site owners
  --crawl-delay SECONDS       pause between two requests to a host (default: 1)
  --sample N                  try only N of the URLs, and project the full run
  --crawl-depth N             follow N links beyond the list, or unlimited
  --crawl-max-pages N         take at most N URLs
  --crawl-store-text true     keep the pages' text, for search
  --sites-file FILE           your own sites, with the columns prefix and site
  --network-position content  count only the links in a page's main content
  --previous DIR              refresh that crawl, and list what has changed
  --archives SOURCE           read WARC files, commoncrawl:CRAWL or wayback
  --archive-sites SITES       take only these from it, such as .lu,a.example
""",
        "recrawl build urls.txt --workdir run --crawl-contact you@university.example",
        positional="urls",
    ),
    "analyze": Screen(
        "AnalyzeNetwork",
        "rank the pages and sites, and write a report with a map",
        """
  --workdir DIR               the folder of the network (default: work)
  --analysis-colour COLUMN    colour the map by a column of your sites
  --analysis-sites LEVEL      map each site, domain, host, folder or page
  --analysis-resolution N     above 1, find more and smaller communities
  --analysis-damping N        PageRank's chance of following a link (0.85)
  --analysis-preferred FILE   the URLs that PageRank jumps to
  --analysis-roots FILE       find hubs and authorities around these URLs
  --analysis-seed N           random seed for the communities and the map
""",
        "recrawl analyze --workdir run --analysis-colour leaning",
    ),
    "export": Screen(
        "ExportNetwork",
        "write the network for another tool, or as a package to deposit",
        """
  --workdir DIR               the folder of the network (default: work)
  --format FORMAT             package, for a data repository
                              gexf or csv, for Gephi
                              graphml or edgelist, for igraph and NetworkX
                              parquet, mtx or commoncrawl
  --level LEVEL               what a node is: page, host, domain or site
                              list gives your own rows back, with their fates
""",
        "recrawl export --workdir run --format gexf --level site",
    ),
    "import": Screen(
        "ImportNetwork",
        "take the network from an edge list, a network file or a package",
        """
  FILE, or --edges FILE       text, Parquet, network.rcg, or an export's folder
  --workdir DIR               where it is stored (default: work)
  --nodes FILE                the ID and the URL or name of each node
  --source COLUMN             the column of the sources, by name or number
  --target COLUMN             the column of the targets
  --undirected true           let each edge lead both ways
  --sites-file FILE           your own sites, with the columns prefix and site
""",
        "recrawl import edges.csv --nodes nodes.csv --workdir run",
        positional="edges",
    ),
    "index": Screen(
        "BuildIndex",
        "index the text of a crawl that has kept it, for search",
        """
  --workdir DIR               a crawl made with --crawl-store-text true
  --search-languages CODES    the languages to index (default: de,en)
  --search-thesaurus FILE     synonyms, in OpenThesaurus's text format
""",
        "recrawl index --workdir run --search-languages en,fr",
    ),
}
