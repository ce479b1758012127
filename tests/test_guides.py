"""Types each study's commands on the sample web, and compares what they print with the page.

A `text` block is the end of what the `sh` or `python` block before it prints. Commands that the
text only mentions are tried too.
"""

import os
import re
import shlex
import subprocess
import sys

import pytest

from recrawl.sample import server as sample
from tests.driving import BIN, ROOT, run_recrawl

STUDIES = ("citations", "link-rot", "audit", "change", "handing-on")
_BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.S | re.M)
_PLAIN = re.compile(r'recrawl [\w ./-]+("[^"$`\\]*")?\n?')


def printed(language, code, folder):
    command = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
    variables = os.environ | {"PATH": f"{BIN}:{os.environ['PATH']}"}
    result = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert result.returncode == 0, code + result.stderr
    return result.stdout


def printed_quickly(language, code, folder):
    """A plain `recrawl` command needs no shell, and so no fresh interpreter."""
    if language != "sh":
        return printed(language, code, folder)
    output = ""
    for command in re.split(r"\n(?=[a-z])", code):
        if _PLAIN.fullmatch(command):
            result = run_recrawl(*shlex.split(command)[1:], cwd=folder)
            assert result.returncode == 0, command + result.stderr
            output += result.stdout
        else:
            output += printed(language, command, folder)
    return output


def follow(text, folder, run=printed):
    blocks = _BLOCK.findall(text)
    assert sum(bool(shown) for *_, shown in blocks) == text.count("```text") > 0
    for language, code, shown in blocks:
        assert f"\n{run(language, code, folder)}".endswith(f"\n{shown}" * bool(shown)), code


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES)
def test_a_guide(study, tmp_path):
    assert run_recrawl("sample", "studies", cwd=tmp_path).returncode == 0
    text = (ROOT / f"docs/guides/{study}.md").read_text()
    follow(text, tmp_path / "studies", printed_quickly)
    for command in re.findall(r"`(recrawl build [^`]*)`", text):
        printed_quickly("sh", command, tmp_path / "studies")


@pytest.mark.slow
def test_the_readme_s_study(tmp_path):
    follow((ROOT / "README.md").read_text().partition("## A study")[2], tmp_path)


def test_only_a_true_copy_of_a_list_is_the_sample_s(tmp_path):
    folder, edited = tmp_path / "new", tmp_path / "new/blogs.txt"
    assert run_recrawl("sample", folder).returncode == 0
    assert sample.has_list(edited)
    edited.write_text(text := edited.read_text().replace("darksky", "darkSKY"))
    assert not sample.has_list(edited)
    again = run_recrawl("sample", folder)
    assert (again.returncode, "exists" in again.stderr, edited.read_text()) == (1, True, text)
