"""Studies that commit c585643 wrote for some cases of record.py. Never rewrite their files.

What they must give is in the snapshots of the same names. Where a new study now gives another figure, the
study's as-stored.json has the one that it keeps.
"""

import html
import json
import re
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest

import foldwise as fw

record = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("record.py"))))
foldwise, assert_same = record.foldwise, record.assert_same
ALL = record.UNTESTED + record.TESTED
OF_THE_ROWS = ("splits", "held_out", "predicted_from_all_rows", "predicted_from_training_rows")


@pytest.fixture
def released(name, tmp_path, monkeypatch):
    """The case's snapshot. The current folder gets its study and the tables."""
    monkeypatch.chdir(tmp_path)
    record.copy_tables(tmp_path)
    shutil.copytree(record.STUDIES / name, tmp_path, dirs_exist_ok=True)
    snapshot = json.loads((record.SNAPSHOTS / f"{name}.json").read_text())
    snapshot |= json.loads(Path("as-stored.json").read_text())
    for part in ("chosen", "test"):  # a stored study keeps the Boyce index of its release's wider windows
        snapshot[part]["metrics"].pop("boyce", None)
    if name in record.TESTED:  # and the count of test rows that its release's intervals held
        del snapshot["test"]["prediction_intervals"]
    return snapshot


@pytest.fixture
def refits(released):
    if released["releases"] != record.releases():
        pytest.skip(f"its refit is pinned under {released['releases']}")


def without(snapshot, *keys):
    return {key: part for key, part in snapshot.items() if key not in ("releases", *keys)}


def only(snapshot, *keys):
    return {key: snapshot[key] for key in keys}


def openings():
    return fw.open_study("study").to_dict()["opened"]


@pytest.mark.parametrize("name", ALL)
def test_it_gives_its_whole_result(name, released):
    (stored,) = Path("study/files").glob("result-*.json")
    stored, today = json.loads(stored.read_text("utf-8")), fw.open_study("study").to_dict()
    if stored["roles"]["crs"] in (32633, "32633"):  # the changelog announces one spelling
        stored["roles"]["crs"] = "EPSG:32633"
    assert_same(record.figures(without(stored, "test", "opened")), record.figures(today))
    assert len(today["notes"]) == len(stored["notes"]) and today["command"] == stored["command"]
    assert all(finding["message"] and finding["remedy"] for finding in today["findings"])
    if name in record.UNTESTED:
        released |= {"test": None, "opened": 0}
    assert_same(without(released, *OF_THE_ROWS), record.result_figures(today))


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_it_reports_without_its_table(released):
    for table in Path().glob("*.csv"):
        table.unlink()
    shutil.rmtree("layers")
    foldwise("report study -o page.html")
    page = html.unescape(Path("page.html").read_text("utf-8"))
    plots = Path("plots.txt").read_text().splitlines()
    assert set(plots) <= set(fw.open_study("study").plots)
    assert released["selected"]["name"] in page
    assert set(plots) - set(re.findall(r'id="plot-(\w+)"', page)) <= {"coefficients"}  # a table there
    subgroups = [subgroup["value"] for by in released["scores_by"] for subgroup in by["subgroups"]]
    assert [value for value in subgroups if value not in page] == []


@pytest.mark.slow
@pytest.mark.parametrize("name", record.UNTESTED)
def test_an_untested_one_keeps_its_test_rows_sealed(name, released):
    del released["splits"]["test"]
    rows = sum(map(len, released["splits"].values()))
    predicted = {column: values[:rows] for column, values in released["held_out"].items()}
    today = record.held_out("study")
    assert today["splits"] == released["splits"]
    assert_same(predicted, today["held_out"])
    foldwise(f"predict study {record.CASES[name][1]} -o all.csv --rows all", code=3)
    assert openings() == 0


@pytest.mark.slow
@pytest.mark.parametrize("name", record.UNTESTED)
def test_an_untested_one_predicts_and_can_be_tested(name, released, refits):
    new = record.CASES[name][1]
    assert_same(released["predicted_from_training_rows"], record.predictions("study", new))
    tested = json.loads(foldwise("test study --json"))
    assert_same(without(released, *OF_THE_ROWS), record.result_figures(tested))
    assert_same(only(released, "splits", "held_out"), record.held_out("study"))
    assert_same(released["predicted_from_all_rows"], record.predictions("study", new))


@pytest.mark.slow
@pytest.mark.parametrize("name", record.TESTED)
def test_a_tested_one_predicts_and_is_not_opened_again(name, released, refits):
    new, manifest = record.CASES[name][1], Path("study/study.json").read_bytes()
    tested = json.loads(foldwise("test study --json"))
    assert_same(only(released, "test", "opened"), record.figures(tested))
    assert_same(only(released, "splits", "held_out"), record.held_out("study"))
    assert_same(released["predicted_from_all_rows"], record.predictions("study", new))
    assert_same(released["predicted_from_training_rows"], record.predictions("study", new, "--rows training"))
    assert Path("study/study.json").read_bytes() == manifest


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_the_same_selection_again_gets_the_same_test(name, released, refits, released_defaults):
    notes = fw.open_study("study").to_dict()["notes"]
    select = f"select {record.CASES[name][0]} --study study --jobs 1 --test --json"
    snapshot = json.loads((record.SNAPSHOTS / f"{name}.json").read_text())
    if snapshot["selected"]["threshold"] != released["selected"]["threshold"]:  # so it is another model
        foldwise(select, code=3)
        assert openings() == 1
        return
    again = json.loads(foldwise(select))
    notes_again = [note for note in again["notes"] if "--horizon" not in note]  # which the release lacked
    assert (again["opened"], again["test_caveats"], len(notes_again)) == (1, [], len(notes))
    del snapshot["test"]["prediction_intervals"]  # the stored test keeps the count of its release
    assert_same(without(snapshot, *OF_THE_ROWS), record.result_figures(again))
    assert_same(only(snapshot, "splits", "held_out"), record.held_out("study"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ALL)
def test_another_seed_and_model_meet_the_same_seal(name, released):
    options = re.sub(r" --(model|seed) \S+", "", record.CASES[name][0])
    model = "logistic:C=2" if released["classes"] else "kernel:alpha=2"
    other = f"select {options} --model {model} --seed 9 --study study --jobs 1 --test --json"
    if name in record.TESTED:
        foldwise(other, code=3)
        assert openings() == 1
        other += " --reopen"
    result = json.loads(foldwise(other))
    assert (result["opened"], result["test_caveats"]) == (2 if name in record.TESTED else 1, [])
    assert record.held_out("study")["splits"]["test"] == released["splits"]["test"]


@pytest.mark.parametrize("name", ["effort"])
def test_its_held_out_rows_come_with_their_columns(released, refits):
    table, columns = pl.read_csv("survey.csv"), ["site", "hours", "habitat"]
    for option, kept in (("", columns), ("--data survey.csv", table.drop("fish").columns)):
        foldwise(f"held-out study -o lines.csv {option}")
        lines = pl.read_csv("lines.csv", schema_overrides={"split": pl.String}).sort("row")
        assert lines[kept].equals(table[kept]) and (lines["observed"] == table["fish"]).all()
