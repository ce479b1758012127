import duckdb
import pytest

from recrawl.storage import database


@pytest.mark.slow
@pytest.mark.parametrize("cores", [2, 64])
def test_more_cores_need_no_more_memory_for_long_texts(tmp_path, cores):
    pages, file = 8192, tmp_path / "texts.parquet"
    texts = f"SELECT range || repeat('x', 16000) AS text FROM range({pages})"
    duckdb.execute(f"COPY ({texts}) TO '{file}' (COMPRESSION zstd, ROW_GROUP_SIZE 2048)")
    with database.connect(tmp_path, 256 * 10**6, threads=str(cores)) as db:
        found = db.execute("SELECT count(md5(text)) FROM read_parquet(?)", [[str(file)] * 4])
        assert found.fetchall() == [(4 * pages,)]
