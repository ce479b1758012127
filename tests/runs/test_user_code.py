"""What counts as the code of a user's function."""

from recrawl.runs.user_code import fingerprints

FILES = {
    "study/__init__.py": "",
    "study/fields.py": "import json, recrawl, words\nfrom . import dates\ndef f(page): return {}",
    "study/dates.py": "def parse():\n    from .deep import more",
    "study/deep.py": "import study.fields",
    "words.py": "WORDS = ['a']",
    "study/unused.py": "",
    "recrawl/__init__.py": "",
}


def test_it_is_the_module_and_the_user_s_own_that_it_imports(tmp_path, monkeypatch):
    def now(function="study.fields:f"):
        return fingerprints({"crawl.extractor": function, "focus.scorer": None})

    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    first = now()
    assert first == now("study.fields.f")
    assert first["crawl.extractor"].startswith("df81bcb2a157")  # Workdirs have stored such values.
    assert now("nowhere:f") == {}
    noticed = []
    for name, text in FILES.items():
        (tmp_path / name).write_text(f"{text}\nx = 1")
        noticed += [name] * (now() != first)
        (tmp_path / name).write_text(f"# A comment\n\n{text}".replace("'", '"'))
        assert now() == first
    assert noticed == [*FILES][:5]
