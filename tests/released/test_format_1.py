"""Studies that commit 96ca6f0 made of one made-up survey under six sets of roles. Never rewrite its files.

Each folder of format-1 holds what these left, with the options in commands.json:

    foldwise select survey.csv OPTIONS --study NAME/study --jobs 1 --test --json > NAME/result.json
    foldwise predict NAME/study later.csv -o NAME/predicted.csv
"""

import json
import runpy
import shutil
from pathlib import Path
from types import SimpleNamespace

import polars as pl
import pytest
from polars.testing import assert_frame_equal

record = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("record.py"))))
RELEASED = Path(__file__).parent / "format-1"
OPTIONS = json.loads((RELEASED / "commands.json").read_text())

pytestmark = pytest.mark.parametrize("name", OPTIONS)


@pytest.fixture(autouse=True)
def in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "copy"))


def released_result(name):
    return json.loads(Path(name, "result.json").read_text())


def assert_predicts_as_released(name):
    record.foldwise(f"predict {name}/study later.csv -o out.csv --rows training")
    released = pl.read_csv(f"{name}/predicted.csv")
    assert_frame_equal(pl.read_csv("out.csv").select(released.columns), released)


def test_it_opens_whole_and_predicts_as_before(name):
    released = released_result(name)
    for key in ("version", "versions", "command"):
        del released[key]
    record.assert_same(released, json.loads(record.foldwise(f"test {name}/study --json")))
    assert_predicts_as_released(name)


@pytest.mark.slow
def test_it_returns_its_recorded_test_for_the_same_selection(name):
    (recorded,) = json.loads(Path(name, "study/study.json").read_text())["openings"]
    again = f"select survey.csv {OPTIONS[name]} --study {name}/study --jobs 1 --test --json"
    if name == "classes":  # today's forest is not quite the one that was tested, which the study keeps
        record.foldwise(again, code=3)
        assert_predicts_as_released(name)
    else:
        released, today = released_result(name), json.loads(record.foldwise(again))
        record.assert_same({key: released[key] for key in ("rows", "test", "opened")}, today)
    (opening,) = json.loads(Path(name, "study/study.json").read_text())["openings"]
    record.assert_same({entry: recorded[entry] for entry in ("key", "at", "tests")}, opening)
