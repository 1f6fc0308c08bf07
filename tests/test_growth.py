"""The work of a whole run grows no faster than the table's width. It is counted in lines run, not timed."""

import sys
from collections import Counter

import numpy as np
import polars as pl
import pytest

from foldwise.cli import run


def lines_run(folder, columns, signal):
    """How often each of foldwise's functions runs a line, from the file to the predictions."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40, columns))
    table, study = folder / f"{columns}.csv", str(folder / f"{columns}.study")
    y = signal * X[:, : columns // 2].mean(axis=1) + 0.01 * rng.normal(size=40)
    pl.DataFrame(X).with_columns(y=y).write_csv(table)
    models = ["ridge:alpha=1", "pls:components=2", "knn:k=3", "blend"] if signal else ["baseline", "knn:k=1"]
    counts = Counter()

    def count(frame, event, argument):
        counts[frame.f_code.co_filename, frame.f_code.co_qualname] += 1
        return count

    before = sys.gettrace()
    sys.settrace(
        lambda frame, *_: count if frame.f_globals.get("__name__", "").startswith("foldwise") else None
    )
    try:
        options = [f"--model={model}" for model in models] + ["--cv=3", "--jobs=1", "--test"]
        assert run(["select", str(table), "--target=y", f"--study={study}", *options]) == 0
        assert run(["predict", study, str(table), "-o", str(folder / f"{columns}-predicted.csv")]) == 0
    finally:
        sys.settrace(before)
    return counts


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 1], ids=["the baseline wins", "a model wins"])
def test_no_function_does_work_for_each_pair_of_columns(tmp_path, signal):
    narrow, wide = (lines_run(tmp_path, columns, signal) for columns in (100, 400))
    quadratic = [place for place, count in wide.items() if count > max(400**2 / 2, 8 * narrow[place])]
    assert len(wide) > 100 and not quadratic
