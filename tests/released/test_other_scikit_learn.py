"""Released studies kept no predictions to check a refit against, and their recipes omit defaults."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.linear_model import Ridge

import foldwise as fw
from foldwise.cli import run


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parent, tmp_path / "copy"))
    monkeypatch.setattr("sklearn.__version__", "1.99.0")


def test_a_refit_that_repeats_its_recorded_test_predicts():
    assert (
        run(["predict", "format-1/time/study", "format-1/later.csv", "-o", "out.csv", "--rows", "training"])
        == 0
    )
    released = pl.read_csv("format-1/time/predicted.csv")
    assert_frame_equal(pl.read_csv("out.csv").select(released.columns), released)


def test_one_that_does_not_is_refused(monkeypatch):
    fit = Ridge.fit
    monkeypatch.setattr(Ridge, "fit", lambda self, X, y: fit(self.set_params(alpha=2 * self.alpha), X, y))
    with pytest.raises(fw.InputError, match=r"under scikit-learn 1\.9\.1; install the same"):
        fw.open_study("format-1/time/study").fit()


def test_an_untested_study_is_refused_and_stays_sealed():
    study = fw.open_study("two-digit-years/study")
    for use in (study.fit, study.test):
        with pytest.raises(
            fw.InputError, match=r"may not give .* under scikit-learn 1\.9\.1; install the same"
        ):
            use()
    assert fw.open_study("two-digit-years/study").to_dict()["opened"] == 0


def test_an_untested_built_in_model_predicts_on_any_checked_release(monkeypatch):
    monkeypatch.setattr("sklearn.__version__", "1.8.0")
    assert fw.open_study("two-digit-years/study").fit().fitted.candidate.source.built_in
