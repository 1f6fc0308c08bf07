"""Every release must open these studies whole. Add a folder for each new format; never rewrite one."""

import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.store.folder import FORMAT

FIXTURES = Path(__file__).parent


@pytest.fixture(params=range(1, FORMAT + 1))
def folder(request, tmp_path):
    """A table, and the study that this made of it:

    foldwise select plots.csv --target status --id plot --groups site --model logistic:C=1 --model knn:k=5
        --cv kfold:k=4 --threshold f1 --study study --test
    """
    return shutil.copytree(FIXTURES / f"format-{request.param}", tmp_path / "copy")


@pytest.mark.slow
def test_it_reports_its_recorded_results(folder):
    stored = fw.open_study(folder / "study")
    result = stored.test().to_dict()
    assert (result["selected"]["name"], result["test"]["opened"]) == ("logistic (C=1)", 1)
    assert len(stored.plots) >= 8 and "logistic (C=1)" in stored.report(folder / "page.html").read_text(
        "utf-8"
    )


def test_it_refits_to_the_model_that_was_tested(folder):
    stored, table = fw.open_study(folder / "study"), pl.read_csv(folder / "plots.csv")
    study = fw.Study(
        fw.Dataset(table, target="status", id="plot", groups="site"), seed=9, path=folder / "study"
    )
    test = table.filter(study._division.seal.sets == 1)
    wrong = np.mean(stored.fit().predict(test) != test["status"].to_numpy())
    assert wrong == pytest.approx(stored.to_dict()["test"]["metrics"]["error"]) and wrong > 0
    assert stored.fit().outside_area(test.with_columns(depth=500)).all()


def test_its_seal_still_holds(folder):
    table = pl.read_csv(folder / "plots.csv").reverse()
    study = fw.Study(fw.Dataset(table, target="status", id="plot", groups="site"), path=folder / "study")
    with pytest.raises(fw.SealError, match="already used"):
        study.test(study.evaluate(["baseline"]).select())
