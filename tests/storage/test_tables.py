import shutil

import duckdb
import pytest

from tests.simulated.server import page

A, B = "http://a.example/", "http://b.example/"


@pytest.mark.parametrize("name", ["0.00000000", "f.00000000"])
def test_a_part_that_lacks_columns_gets_their_defaults(job, web, tmp_path, name):
    web.pages[A] = page(head="<title>New</title>")
    [part] = job.build([A]).workdir.parts("pages")
    older = f"""
        SELECT '{B}' AS url, * EXCLUDE (url, title, bytes, links, noindex) FROM '{part}'
    """
    duckdb.sql(older).write_parquet(str(tmp_path / "older.parquet"))
    shutil.copy(tmp_path / "older.parquet", job.workdir.part("pages", name))
    assert job.sql("SELECT url, title, bytes, links, noindex FROM stored.settled ORDER BY url") == [
        (A, "New", 18, [], False),
        (B, None, 0, [], False),
    ]
