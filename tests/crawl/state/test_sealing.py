import msgspec
import pytest

from recrawl.checkpoints.journal import Journal
from recrawl.crawl.state import sealing
from recrawl.schemas.tables import TABLES, Content, Excerpt, Media, columns
from recrawl.storage import database, views

_SAMPLES = {
    "VARCHAR": "it's",
    "BIGINT": 7,
    "DOUBLE": 0.5,
    "BOOLEAN": True,
    "BIGINT[]": [-(2**63), 7],
    "VARCHAR[]": ["a", "b"],
}
_STRUCTS = {
    "content": Content("text", ["anchor"], [Media("http://a.example/a.mp3", "audio", "")]),
    "excerpt": Excerpt("text", 4, "a.js", "lang", True, "http://a.example/"),
}


@pytest.mark.parametrize("table", ["pages", "robots", "setbacks", "sitemaps"])
def test_every_value_and_every_default_survives_sealing(job, tmp_path, table):
    job.write_list(["http://a.example/"]).begin()
    kind = TABLES[table]
    full = {name: _SAMPLES.get(sql) or _STRUCTS[name] for name, sql in columns(kind).items()}
    required = {f.name: full[f.name] for f in msgspec.structs.fields(kind) if f.required}
    rows = [kind(**full), kind(**required)]
    journal = Journal(sealing.journal_path(tmp_path, table, "00001"))
    for row in rows:
        journal.append(row)
    journal.close()

    sealing.seal(job.run, journal.path, tmp_path)

    with views.session(job.run) as db:
        stored = database.records(db.execute(f"FROM stored.{table}"))
    assert msgspec.convert(stored, list[kind]) == rows
