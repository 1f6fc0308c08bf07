"""A recorded test is returned only for the same model on the same test rows."""

import json
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import foldwise as fw

NAMES = ["a", "b", "c", "d"]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 4)), columns=NAMES)
    return frame.assign(y=3 * frame["a"] + 3 * frame["b"] + rng.normal(0, 0.3, 100))


def on(columns):
    return make_pipeline(make_column_transformer(("passthrough", columns)), LinearRegression())


def by_lambda(names):
    return make_pipeline(FunctionTransformer(lambda X: X[names]), LinearRegression())


def edited_class(column):
    namespace = {"BaseEstimator": BaseEstimator, "RegressorMixin": RegressorMixin, "__name__": "__main__"}
    source = f"""
class Own(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        return self
    def predict(self, X):
        return 3 * X[{column!r}].to_numpy()
"""
    exec(source, namespace)
    return namespace["Own"]()


PAIRS = {
    "an index": lambda second: on(pd.Index(NAMES[2:4] if second else NAMES[:2], dtype=object)),
    "a slice": lambda second: on(slice(2, 4) if second else slice(0, 2)),
    "a lambda over a list": lambda second: by_lambda(NAMES[2:] if second else NAMES[:2]),
    "an edited class": lambda second: edited_class("c" if second else "a"),
}


@pytest.mark.slow
@pytest.mark.parametrize("make", PAIRS.values(), ids=PAIRS)
def test_another_model_never_gets_the_first_ones_score(frame, make):
    study = fw.Study(fw.Dataset(frame, target="y"))
    first, again, second = (study.evaluate({"m": make(each)}, cv=2).select() for each in (0, 0, 1))
    score = study.test(first).score
    assert (study.test(again).score, study.opened) == (score, 1)
    assert second.to_dict()["test"] is None
    with pytest.raises(fw.SealError, match="already used"):
        study.test(second)
    assert study.test(second, reopen=True).score > 1.2 * score and study.opened == 2


def test_what_cannot_be_compared_counts_as_different(frame):
    lock = threading.Lock()
    model = make_pipeline(FunctionTransformer(lambda X: X if lock else None), LinearRegression())
    study = fw.Study(fw.Dataset(frame, target="y"))
    first, second = (study.evaluate(model, cv=2).select() for _ in range(2))
    assert study.test(first).score == study.test(first).score
    with pytest.raises(fw.SealError):
        study.test(second)


def test_a_model_that_reads_a_changed_file_is_another_model(frame, tmp_path):
    path = tmp_path / "columns.json"
    model = make_pipeline(FunctionTransformer(lambda X: X[json.loads(path.read_text())]), LinearRegression())
    study = fw.Study(fw.Dataset(frame, target="y"))
    path.write_text('["a", "b"]')
    study.test(study.evaluate(model, cv=2).select())
    path.write_text('["c", "d"]')
    with pytest.raises(fw.SealError):
        study.test(study.evaluate(model, cv=2).select())


def test_another_test_table_with_equal_class_counts_is_refused(tmp_path):
    def region(seed, sign):
        x = np.r_[np.random.default_rng(seed).normal(-2, 1, 40), np.random.default_rng(seed).normal(2, 1, 40)]
        return fw.Dataset(pl.DataFrame({"x": sign * x, "kind": ["a"] * 40 + ["b"] * 40}), target="kind")

    def tested(table):
        study = fw.Study(region(0, 1), test_data=table, path=tmp_path)
        return study.test(study.evaluate("logistic:C=1", cv=2).select("accuracy", learning_curve=False))

    assert tested(region(1, 1)).score > 0.9
    with pytest.raises(fw.SealError):
        tested(region(2, -1))


@pytest.mark.slow
@pytest.mark.parametrize("separate", [False, True])
def test_a_corrected_test_row_is_refused_and_then_scored_anew(frame, tmp_path, separate):
    def tested(table, **options):
        if separate:
            training, test = (fw.Dataset(each, target="y") for each in (table[:80], table[80:]))
            study = fw.Study(training, test_data=test, path=tmp_path)
        else:
            marked = table.assign(set=["train"] * 80 + ["test"] * 20)
            study = fw.Study(fw.Dataset(marked, target="y"), test_column="set", path=tmp_path)
        return study.test(study.evaluate("linear", cv=2).select(learning_curve=False), **options)

    mistyped = frame.assign(y=frame["y"].mask(frame.index == 90, 700.0))
    assert tested(mistyped).score > 100
    with pytest.raises(fw.SealError, match="before its rows were changed"):
        tested(frame)
    final = tested(frame, reopen=True)
    assert final.score < 0.5 and final.opened == 2


@pytest.mark.slow
def test_pipelines_that_differ_get_different_keys_and_equal_ones_the_same_in_a_new_process():
    script = [sys.executable, Path(__file__).with_name("random_pipelines.py")]
    first, second = (
        json.loads(subprocess.run([*script, salt], capture_output=True, check=True).stdout) for salt in "12"
    )
    assert first == second
    assert len(set(first.values())) == len(first) > 300 and None not in first.values()
