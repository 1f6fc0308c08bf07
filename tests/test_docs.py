"""The documentation's code runs, its links lead somewhere, and its tables match the code."""

import doctest
import importlib
import inspect
import pkgutil
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

import foldwise as fw
from foldwise.api.stored_study import StoredStudy
from foldwise.cli import run
from foldwise.core import limits

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
WITH_EXAMPLES = sorted(path for path in (ROOT / "src").rglob("*.py") if ">>> " in path.read_text("utf-8"))

PUBLIC = {name: getattr(fw, name) for name in fw.__all__} | {
    f"diagnostics.{name}": each
    for name, each in vars(fw.diagnostics).items()
    if not name.startswith("_")
    and (
        getattr(each, "__module__", None) == fw.diagnostics.__name__
        or (inspect.isclass(each) and hasattr(each, "to_dict"))  # its results, some from geometry/
    )
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), flags=re.MULTILINE | re.DOTALL)


@pytest.fixture
def beside_the_examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_the_code_runs_and_prints_what_is_quoted(page, beside_the_examples, capsys):
    # A reader has run the README's first command, which leaves a tested study in the folder.
    (first,) = re.findall(r"\.venv/bin/foldwise (.*)", PAGES[0].read_text("utf-8"))
    assert run(shlex.split(first)) == 0
    namespace = {}
    for block in blocks(ROOT / page, "python"):
        exec(block, namespace)
    assert namespace["final"].opened == 1
    for line in "".join(blocks(ROOT / page, "sh")).splitlines():
        if line.startswith("foldwise "):
            assert run(shlex.split(line)[1:]) == 0, line
    printed = " ".join(capsys.readouterr().out.split())
    for quoted in blocks(ROOT / page, "text"):
        assert " ".join(quoted.split()) in printed


@pytest.mark.slow
def test_the_worked_example_of_the_estimate_prints_what_is_quoted(capsys):
    page = ROOT / "docs/intervals.md"
    exec(*blocks(page, "python"), {})
    assert [capsys.readouterr().out] == blocks(page, "text")


@pytest.mark.slow
def test_the_script_draws_every_picture_but_the_reports(tmp_path):
    runpy.run_path(ROOT / "docs/pictures/draw.py")["draw_all"](tmp_path)
    shown = {
        name for page in PAGES for name in re.findall(r"pictures/([\w-]+\.png)", page.read_text("utf-8"))
    }
    assert {path.name for path in tmp_path.iterdir()} == shown - {"report.png"}


def api_entries():
    """What the API page shows: each name's own call if users make it, and its listed members."""
    page = (ROOT / "docs/api.md").read_text("utf-8")
    for name, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page, re.M):
        entry = pkgutil.resolve_name(name)
        if "merge_init_into_class" not in options and not name.endswith("Error"):
            yield name, entry
        for listed in re.findall(r"members: \[(.*)\]", options):
            for member in listed.split(", "):
                yield f"{name}.{member}", getattr(entry, member)


def test_the_api_page_has_every_public_name_and_describes_each_argument():
    page = (ROOT / "docs/api.md").read_text("utf-8")
    assert [name for name in fw.__all__ if f".{name}" not in page] == []
    undescribed = [
        f"{name}({argument})"
        for name, entry in api_entries()
        if callable(entry)
        for argument in inspect.signature(entry).parameters
        if argument != "self" and not re.search(rf"^ +\**{argument}: ", inspect.getdoc(entry), re.M)
    ]
    assert undescribed == []


@pytest.mark.slow
@pytest.mark.parametrize("path", WITH_EXAMPLES, ids=lambda path: path.stem)
def test_docstring_examples(path, beside_the_examples):
    name = ".".join(path.relative_to(ROOT / "src").with_suffix("").parts).removesuffix(".__init__")
    found = doctest.testmod(importlib.import_module(name))
    assert found.attempted and not found.failed


@pytest.mark.parametrize("name", PUBLIC)
def test_every_public_name_has_an_example_with_output(name):
    examples = doctest.DocTestParser().get_examples(PUBLIC[name].__doc__ or "")
    assert any(example.want for example in examples)


@pytest.mark.parametrize(
    "kind", [fw.Dataset, fw.Study, fw.Evaluation, fw.Selection, fw.Final, fw.FittedModel, StoredStudy]
)
def test_every_public_method_has_a_docstring(kind):
    members = {name: getattr(kind, name) for name in dir(kind) if not name.startswith("_")}
    methods = {
        name: each for name, each in members.items() if inspect.isroutine(each) or isinstance(each, property)
    }
    assert methods and [name for name, each in methods.items() if not each.__doc__] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_to_headings_find_them(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text("utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text("utf-8"), re.M)
        assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], target


def test_the_coverage_page_has_a_line_for_every_design_and_metric(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    study = importlib.import_module("coverage_study")
    page = (ROOT / "docs/contributing/coverage.md").read_text("utf-8")
    lines = re.findall(r"^\| (.*?)[ †‡]* \| ([\d,]+) \| (\w+) \|", page, re.M)
    designs = (*study.REAL_DESIGNS, *study.DESIGNS)
    assert lines == [(each.name, f"{each.n:,}", metric) for each in designs for metric in each.metrics]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if page.relative_to(ROOT).as_posix() not in readme] == []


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


def test_the_architecture_page_names_only_files_that_exist(root):
    page = (root / "docs/contributing/architecture.md").read_text("utf-8")
    paths = set(re.findall(r"`((?:\w+/)+(?:[a-z_0-9]+\.py)?)`", page))
    assert len(paths) > 40
    assert [
        path for path in paths if not any((top / path).exists() for top in (root, root / "src/foldwise"))
    ] == []
