"""What the summary says of web archives."""

from collections.abc import Iterator

from recrawl.graph import funnel
from recrawl.storage import Connection
from recrawl.terminal import counted, printable


def remarks(db: Connection, counts: dict[tuple[str, str], int]) -> Iterator[str]:
    sql = """
        SELECT count(*), min(path) FILTER (damaged_places > 0), count_if(damaged_places > 0)
        FROM archives
    """
    [(files, example, damaged)] = db.execute(sql).fetchall()
    if damaged:
        yield printable(
            f"{damaged:,} of {counted(files, 'file')} {'is' if damaged == 1 else 'are'} damaged, "
            f"such as {example}. The view `archives` has the offsets."
        )
    sql = "SELECT count(*) FROM captures WHERE status IS NULL AND contains(warc_file, 'id_/')"
    if refused := db.execute(sql).fetchall()[0][0]:
        yield (
            f"The archive has not replayed {counted(refused, 'capture')}, so others may stand in. "
            "--retry-unreachable asks again."
        )
    if missing := counts.get(("record", "no_original")):
        yield (
            f"The archives lack the originals of {counted(missing, 'revisit')}. Give --archives "
            "the files that have those, which may be of an earlier crawl or may have been deleted."
        )
    if not counts.get(("record", "kept")):
        reasons = {key: count for key, count in counts.items() if key[0] == "record"}
        telling = {key: n for key, n in reasons.items() if key[1] not in ("request", "metadata")}
        commonest = max(telling or reasons, key=reasons.__getitem__)
        yield (
            "The network is empty, since no capture counts. The commonest reason is this one: "
            f"{funnel.in_words(*commonest)}."
        )
