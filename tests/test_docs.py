"""The documentation's code runs, its links lead somewhere, and its tables match the code."""

import doctest
import importlib
import re
import shlex
import shutil
from pathlib import Path

import pytest

import foldwise as fw
from foldwise import limits
from foldwise.cli import run

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
WITH_EXAMPLES = sorted(path for path in (ROOT / "src").rglob("*.py") if ">>> " in path.read_text("utf-8"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_code_runs(page, beside_the_examples):
    namespace = {}
    for block in blocks(ROOT / page, "python"):
        exec(block, namespace)
    assert namespace["final"].opened == 1
    for line in "".join(blocks(ROOT / page, "sh")).splitlines():
        if line.startswith("foldwise "):
            assert run(shlex.split(line)[1:]) == 0, line


@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples(path, beside_the_examples):
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    found = doctest.testmod(importlib.import_module(name))
    assert found.attempted and not found.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_reference_has_every_option_and_limit(capsys):
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    run(["select", "--help"])
    options = set(re.findall(r"--[a-z][a-z-]+", capsys.readouterr().out)) - {"--no-learning-curve"}
    assert len(options) > 30 and {each for each in options if each not in reference} == set()
    stated = [each.most for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert all(f"| {most:,} |" in reference for most in stated)


def test_every_public_name_loads():
    assert all(getattr(fw, name) is not None for name in fw.__all__)
    assert set(fw._HOMES) | {"diagnostics"} == set(fw.__all__)
