"""A study in which commit 96ca6f0 took 'pseudo-absence' as positive. It made the folder by:

foldwise select records.csv OPTIONS --study study --test
foldwise predict study records.csv -o predicted.csv
"""

import json
import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foldwise as fw
from foldwise.cli import run

pytestmark = pytest.mark.slow

SELECT = "select records.csv --target status --model logistic:C=1 --threshold 0.4 --metric recall --jobs 1"


@pytest.fixture
def foldwise(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent / "negated-positive", tmp_path / "copy"))

    def call(words):
        assert run([*words.split(), "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return call


def test_it_tests_reports_and_predicts_as_before(foldwise):
    result = foldwise("test study")
    assert (result["positive"], result["test"]["score"]) == ("pseudo-absence", 1)
    assert "positive class: pseudo-absence" in fw.open_study("study").report("page.html").read_text("utf-8")
    assert run(["predict", "study", "records.csv", "-o", "out.csv", "--rows", "training"]) == 0
    assert_frame_equal(pl.read_csv("out.csv").drop("novelty", "dissimilarity"), pl.read_csv("predicted.csv"))


def test_choosing_again_keeps_its_positive_class_and_its_test(foldwise):
    for _ in range(2):  # in format 1, and then in today's
        result = foldwise(f"{SELECT} --study study --test")
        assert (result["positive"], result["test"]["score"], result["opened"]) == ("pseudo-absence", 1, 1)
        assert any("--positive presence" in note for note in result["notes"])
    study = fw.Study(fw.Dataset("records.csv", target="status"), path="study")
    assert study.data.classes[study.data.positive] == "pseudo-absence"


def test_the_other_class_can_be_named_and_then_stays(foldwise):
    assert foldwise(f"{SELECT} --study study --positive presence")["positive"] == "presence"
    assert foldwise(f"{SELECT} --study study")["positive"] == "presence"
    assert fw.open_study("study").to_dict()["positive"] == "pseudo-absence"


def test_a_new_study_scores_the_presences(foldwise):
    result, named = (foldwise(f"{SELECT} --study {each}") for each in ("new", "named --positive presence"))
    assert result["positive"] == "presence" and result["candidates"] == named["candidates"]
    assert result["selected"]["score"] < 0.7
