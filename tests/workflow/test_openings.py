"""An opening is never forgotten, and a tested selection stays the study's until the user says otherwise."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run

QUICK = "--target status --cv kfold:k=3 --no-learning-curve"


@pytest.fixture
def foldwise(root, tmp_path, monkeypatch, capsys):
    shutil.copy(root / "examples/kelp.csv", tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda result, evidence: json.dumps(result))

    def call(words, code=0):
        ending, (out, err) = run(words.split()), capsys.readouterr()
        assert ending == code, err
        return json.loads(out) if "--json" in words else out + err

    return call


@pytest.mark.slow
def test_openings_of_the_same_rows_by_a_study_in_the_same_folder_are_counted(foldwise):
    foldwise(f"select kelp.csv {QUICK} --model logistic:C=1 --test")
    same = foldwise(f"select kelp.csv {QUICK} --model logistic:C=1 --test --study again --json")
    assert same["opened"] == 1
    other = foldwise(f"select kelp.csv {QUICK} --model knn:k=5 --test --study other --json")
    assert other["test"]["opened"] == 2 and "'kelp-status.study'" in other["notes"][-1]
    pl.read_csv("kelp.csv").with_columns(pl.col("nitrate") / 62).write_csv("kelp_v2.csv")
    assert "opened 2 times" in foldwise(f"select kelp_v2.csv {QUICK} --model knn:k=9")
    assert foldwise("test kelp_v2-status.study --json")["test"]["opened"] == 3
    assert fw.open_study("kelp-status.study").to_dict()["opened"] == 3
    assert (
        foldwise(f"select kelp.csv {QUICK} --model knn:k=7 --test --seed 1 --study new --json")["opened"] == 1
    )


def test_renaming_the_target_hides_no_opening(foldwise):
    foldwise(f"select kelp.csv {QUICK} --model logistic:C=1 --test")
    pl.read_csv("kelp.csv").rename({"status": "health"}).write_csv("renamed.csv")
    words = QUICK.replace("status", "health")
    assert foldwise(f"select renamed.csv {words} --model knn:k=5 --test --json")["opened"] == 2


def test_a_released_study_in_the_same_folder_counts_too(foldwise, root):
    shutil.copytree(root / "tests/store/format-1", ".", dirs_exist_ok=True)
    words = f"select plots.csv {QUICK} --id plot --groups site --model knn:k=3 --test --json"
    assert foldwise(words)["opened"] == 2


@pytest.mark.slow
def test_other_tables_of_the_same_design_are_not_counted(tmp_path):
    for seed in range(2):
        x = np.random.default_rng(seed).normal(size=100) + np.repeat([0, 2], 50)
        table = pl.DataFrame({"x": x, "kind": np.repeat(["a", "b"], 50)})
        study = fw.Study(fw.Dataset(table, target="kind"), path=tmp_path / str(seed))
        assert study.test(study.evaluate("logistic:C=1", cv=2).select(learning_curve=False)).opened == 1


def test_no_refusal_promises_a_new_test_set(foldwise):
    foldwise(f"select kelp.csv {QUICK} --model logistic:C=1")
    pl.read_csv("kelp.csv").sort("nitrate").write_csv("kelp.csv")
    message = foldwise(f"select kelp.csv {QUICK}", code=3)
    assert "start a new study" in message and "new test set" not in message


@pytest.mark.parametrize(
    "words", ["select kelp.csv --target status", "split kelp.csv --target status -o out.csv"]
)
def test_a_seal_without_its_manifest_is_refused(foldwise, words):
    foldwise(f"select kelp.csv {QUICK} --model logistic:C=1 --test")
    for name in ("study.json", "report.html"):
        Path("kelp-status.study", name).unlink()
    assert "study.json" in foldwise(words, code=2)


def test_a_later_select_in_python_waits_beside_the_tested_selection(foldwise):
    study = fw.Study(fw.Dataset("kelp.csv", target="status"), path="study")
    evaluation = study.evaluate(["logistic:C=0.001,1"], cv=3)
    tested = study.test(evaluation.select(learning_curve=False)).to_dict()
    for options in ({"threshold": 0.2}, {"metric": "auc"}):
        later = evaluation.select(**options)
        assert "keeps its tested selection" in later.to_dict()["notes"][-1]
        assert fw.open_study("study").to_dict() == tested
        assert json.loads(Path("study/untested.html").read_text())["selected"] == later.to_dict()["selected"]
        assert json.loads(Path("study/report.html").read_text()) == tested
    study.save(later)
    assert fw.open_study("study").to_dict()["metric"] == "auc"


@pytest.mark.slow
def test_a_later_select_command_waits_beside_the_tested_selection(foldwise):
    select = f"select kelp.csv {QUICK} --study study --model"
    tested = foldwise(f"{select} logistic:C=1 --test --json")
    assert "untested.html" in foldwise(f"{select} knn:k=5")
    assert json.loads(Path("study/report.html").read_text()) == tested
    said = foldwise("predict study kelp.csv -o out.csv")
    assert "from logistic (C=1)" in said and "The later one, knn (k=5)" in said
    foldwise("test study", code=3)
    assert foldwise("test study --reopen --json")["test"]["selection"] == "knn (k=5)"
    assert "from knn (k=5)" in foldwise("predict study kelp.csv -o out.csv")
    assert not Path("study/untested.html").exists()
    foldwise(f"{select} knn:k=9 --replace")
    assert "from knn (k=9)" in foldwise("predict study kelp.csv -o out.csv")


@pytest.mark.parametrize(
    ("roles", "words"), [({"groups": "site"}, "new groups"), ({"time": "year"}, "forecast")]
)
def test_a_test_table_that_does_not_follow_the_roles_gets_a_caveat(survey, roles, words):
    def caveats(training, test):
        training, test = (fw.Dataset(each, "mass", features=["depth"], **roles) for each in (training, test))
        return fw.Study(training, test_data=test).evaluate("linear", cv=2).to_dict()["test_caveats"]

    (caveat,) = caveats(survey[30:], survey[:30])
    assert words in caveat
    assert caveats(survey[:90], survey[90:].with_columns(pl.format("new {}", "site").alias("site"))) == []


def test_the_training_file_with_coarse_predictors_is_refused_as_a_test_table(survey):
    coarse = survey.select("habitat", "seen")
    training = fw.Dataset(coarse[:80], "seen")
    for copy in (coarse[:80], coarse[:80].reverse(), coarse[20:60]):
        with pytest.raises(fw.SealError, match="also training rows"):
            fw.Study(training, test_data=fw.Dataset(copy, "seen"))
    assert "40 test rows" in repr(fw.Study(training, test_data=fw.Dataset(coarse[80:], "seen")))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "cell", "target"),
    [("count", "050", "mass"), ("rating", "6", "rating"), ("seen", "Yes", "seen")],
)
def test_one_sealed_cell_changes_no_type_task_or_positive_class(survey, tmp_path, column, cell, target):
    rows = np.arange(len(survey))
    table = survey.select("depth", target if target != "rating" else "cover").with_columns(
        count=pl.Series(rows * 7 % 101),
        rating=pl.Series(rows % 5 + 1),
        set=pl.Series(np.where(rows % 4, "train", "test")),
    )
    if column == "seen":  # the spelling is so close among the training rows that one more cell would tip it
        spelled = np.where(rows % 4 == 0, "no", np.where(rows < 40, "Yes", np.where(rows < 80, "yes", "no")))
        table = table.with_columns(seen=pl.Series(spelled))
    found = []
    for each in (table, table.with_columns(table[column].cast(pl.String).scatter(0, cell))):
        each.write_csv(tmp_path / "table.csv")
        study = fw.Study(fw.Dataset(tmp_path / "table.csv", target), test_column="set")
        selection = study.evaluate("knn:k=5", cv=2).select(learning_curve=False)
        found.append(selection.to_dict())
        assert study.test(selection).to_dict()["test"]["rows"] == 30
    assert found[0] == found[1] and "count" in found[0]["features"]
