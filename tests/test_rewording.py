"""No sentence is data: any of them can be reworded, and every note has its words."""

import ast
import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import foldwise as fw
from foldwise.report import notes
from foldwise.report.lookups import baseline_label

PACKAGE = Path(__file__).parent.parent / "src" / "foldwise"
record = SimpleNamespace(**runpy.run_path(str(Path(__file__).parent / "released" / "record.py")))

DATA_MODULES = (
    "store/migration.py",  # the frozen sentences of released studies
    "models/recipes/allow_list.py",  # lists of other libraries' names
    "core/derived/",  # names of columns
    "tables/cells/dates.py",  # formats of dates
    "tables/roles/group_names.py",  # pieces of regular expressions
)
NAMES = {"poisson d2", "numbered category", "no data"}  # of a metric, a kind of column, and a missing value
WORD = re.compile(r"\{.*?\}|([A-Za-z]{2,})")  # but not a template's field
MARK = "ʬ"

FAST = "--model baseline --model ridge:alpha=1,10 --jobs 1 --test --json"
SURVEY = "--features depth,cover,habitat --target mass"
STORED = f"select survey.csv {SURVEY} --no-coords --groups site --study stored {FAST}"
SELECTIONS = [
    f"select gaps.csv --target growth --groups site --time date --study panel {FAST}",
    f"select survey.csv {SURVEY} --no-coords --groups site --test-data holes.csv --study table {FAST}",
    f"select survey.csv {SURVEY} --coords lon,lat --cv blocks:k=3 --study blocks {FAST}",
    f"select copies.csv --target crop --study copies {FAST}",
    STORED,
]
PREDICTIONS = {
    "panel": "next-quarter.csv",
    "blocks": "later.csv",
    "stored": "later.csv",
    "study": "next-quarter.csv",  # of format 2
}
SCRIPT = """
import json, runpy, sys
import foldwise as fw

record = runpy.run_path(sys.argv[1])
selections, predictions = json.loads(sys.argv[2])
results = [json.loads(record["foldwise"](command)) for command in selections]
results.append(fw.open_study("study").to_dict())
studies = ("panel", "blocks", "copies", "stored", "study")
print(json.dumps({
    "results": results,
    "rows": [record["held_out"](study) for study in studies],
    "predictions": [record["predictions"](*case) for case in predictions.items()],
}))
"""


def not_prose(tree):
    """Docstrings, annotations, format specs, regular expressions, and lists of words to be split."""
    for node in ast.walk(tree):
        match node:
            case ast.Expr(value=ast.Constant() as part) | ast.Attribute(value=part, attr="split"):
                yield part
            case ast.FormattedValue(format_spec=part) | ast.arg(annotation=part) if part:
                yield part
            case ast.AnnAssign(annotation=part) | ast.FunctionDef(returns=part) if part:
                yield part
            case ast.Call(func=ast.Attribute(value=ast.Name(id="re")), args=[part, *_]):
                yield part


def reworded(source, numbers):
    """Every word of every phrase gains a number that no other phrase has."""
    tree = ast.parse(source)
    spared = {node for part in not_prose(tree) for node in ast.walk(part)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in spared:
            text = node.value
            if " " in text and not re.search(r"[\\|^]", text) and text not in NAMES:
                tag = f"{MARK}{next(numbers)}"
                node.value = WORD.sub(lambda word, tag=tag: word[0] + tag if word[1] else word[0], text)
    return ast.unparse(tree)


def start(source, folder):
    return subprocess.Popen(
        [sys.executable, "-c", SCRIPT, record.__file__, json.dumps([SELECTIONS, PREDICTIONS])],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": str(source), "PYTHONUTF8": "1"},
        stdout=subprocess.PIPE,
    )


def finish(process):
    printed, _ = process.communicate()
    assert process.returncode == 0
    return json.loads(printed)


def behaviour(run):
    """All but the words. `figures` keeps the number of caveats."""
    results = [
        {
            **record.result_figures(result),
            "n_notes": [len(result["notes"]), len(result["test"]["notes"])],
        }
        for result in run["results"]
    ]
    return without_phrases({**run, "results": results})


def without_phrases(value):
    if isinstance(value, dict):
        return {key: without_phrases(part) for key, part in value.items()}
    if isinstance(value, list):
        return [without_phrases(part) for part in value]
    return re.sub(rf"{MARK}\d+", "", value) if isinstance(value, str) else value


def write_tables(folder):
    record.copy_tables(folder)
    shutil.copytree(record.STUDIES / "groups-and-time" / "study", folder / "study")
    for source, name, target in (("panel", "gaps", "growth"), ("later", "holes", "mass")):
        blanked = pl.when(pl.int_range(pl.len()) % 11 > 0).then(target)
        pl.read_csv(folder / f"{source}.csv").with_columns(blanked).write_csv(folder / f"{name}.csv")
    fields = pl.read_csv(folder / "fields.csv").head(60)
    pl.concat([fields, fields]).write_csv(folder / "copies.csv")


@pytest.mark.slow
def test_rewording_every_sentence_changes_nothing_else(tmp_path, monkeypatch):
    before, after, copy = tmp_path / "before", tmp_path / "after", tmp_path / "source" / "foldwise"
    write_tables(before)
    monkeypatch.chdir(before)
    record.foldwise(STORED)
    shutil.copytree(before, after)
    with start(PACKAGE.parent, before) as unaltered:
        shutil.copytree(PACKAGE, copy, ignore=shutil.ignore_patterns("__pycache__"))
        numbers = count()
        for path in sorted(copy.rglob("*.py")):
            if not path.relative_to(copy).as_posix().startswith(DATA_MODULES):
                path.write_text(reworded(path.read_bytes(), numbers), encoding="utf-8")
        altered = finish(start(copy.parent, after))
        usual = finish(unaltered)
    for run, marked in ((usual, False), (altered, True)):
        panel, table = run["results"][:2]
        assert {MARK in note for note in panel["notes"] + table["notes"]} == {marked}
    assert any(note.startswith("From the test table") for note in usual["results"][1]["notes"])
    record.assert_same(behaviour(usual), behaviour(altered))


def notes_in_source():
    for path in PACKAGE.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "Note":
                (code,) = node.args
                yield ast.literal_eval(code), {keyword.arg for keyword in node.keywords}


@pytest.mark.slow
def test_every_note_has_one_wording_of_its_arguments_and_every_wording_a_note():
    stages = [module for module in vars(notes).values() if hasattr(module, "WORDING")]
    wordings = [
        (code, sorted(inspect.signature(wording).parameters))
        for stage in stages
        for code, wording in stage.WORDING.items()
    ]
    made = {(code, *sorted(arguments)) for code, arguments in notes_in_source()}
    assert made == {(code, *arguments) for code, arguments in wordings}
    assert len(dict(wordings)) == len(wordings)


@pytest.mark.slow
def test_the_words_of_notes_load_no_heavy_library():
    code = "import sys, foldwise.report.notes; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "foldwise.report.notes" in loaded.split()
    assert not {"matplotlib", "jinja2", "sklearn", "polars"} & set(loaded.split())


@pytest.mark.slow
def test_the_baseline_is_known_by_its_estimator_whatever_its_label():
    fields = fw.Dataset(record.STUDIES.with_name("tables") / "fields.csv", target="crop")
    result = fw.Study(fields).evaluate({"baseline": "ridge", "null": "baseline"}).select().to_dict()
    assert baseline_label(result) == "null"
