"""Runs the examples in the README, the docs and `examples/`."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import allow_notices

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@allow_notices
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    text, space = page.read_text(encoding="utf-8"), {"__name__": "docs"}
    for language, code in re.findall(r"^```(python|sh)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, space)
        else:
            subprocess.run(["sh", "-ec", code], check=True)
    for link in re.findall(r"\]\(([^):#]+)[#)]", text):
        assert (page.parent / link).exists(), link


def test_the_penguin_example(capsys):
    runpy.run_path(ROOT / "examples" / "penguins.py")
    accuracies = re.findall(r"accuracy (\S+),", capsys.readouterr().out)
    assert len(accuracies) == 2
    assert min(map(float, accuracies)) > 0.95
