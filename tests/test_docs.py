"""Runs the examples in the README, the docs and `examples/`."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import notices
import pytest

import posteriori as po

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.fixture(scope="module")
def tools(warm_python, tmp_path_factory):
    """The start of a PATH on which the installed `posteriori` script runs in a warm Python."""
    installed, folder = Path(sys.executable).parent, tmp_path_factory.mktemp("tools")
    if os.name == "posix":
        script = str(installed / "posteriori")
        program = f"import runpy; runpy.run_path({script!r}, run_name='__main__')"
        command = shlex.join([*warm_python, program])
        (folder / "posteriori").write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (folder / "posteriori").chmod(0o755)
    return f"{folder}{os.pathsep}{installed}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
@notices.may_give(notices.UNLABELLED)
def test_a_pages_examples_run_and_its_links_lead_somewhere(page, tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", tools, prepend=os.pathsep)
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


def test_the_learning_curves_example(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", "--repeats", "2", "-o", str(tmp_path / "curves.svg")])
    runpy.run_path(ROOT / "examples" / "learning_curves.py", run_name="__main__")
    assert "logistic regression" in (tmp_path / "curves.svg").read_text()


@pytest.mark.parametrize(
    ("name", "naive", "logistic"),
    [
        (
            "pima",
            [0.340, 0.298, 0.273, 0.255, 0.250, 0.246],
            [0.368, 0.332, 0.291, 0.254, 0.241, 0.228],
        ),
        ("house_votes", [0.109, 0.102, 0.096, 0.094, 0.088], [0.116, 0.089, 0.067, 0.055, 0.056]),
    ],
)
def test_the_learning_curves_equal_an_independent_run(shared, name, naive, logistic):
    curves = runpy.run_path(ROOT / "examples" / "learning_curves.py")["curves"]
    found = curves(po.scan(shared / "data" / f"{name}.csv").collect(), 60)
    # Four standard errors of a difference between two runs.
    assert (
        abs(found["error"].to_numpy() - [*naive, *logistic])
        < 4 * 2**0.5 * found["error_se"].to_numpy()
    ).all()
