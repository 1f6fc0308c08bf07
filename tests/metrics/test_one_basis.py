"""With background, every score, curve and threshold compares presences with their own fold's background."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

import foldwise as fw
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.core.target_kinds import PRESENCES
from foldwise.evidence.summaries import THRESHOLDS
from foldwise.metrics import get_metric, score


@pytest.fixture(scope="module")
def selection():
    """Regions whose share of presences rises with `warmth`, which says little within any of them."""
    rng = np.random.default_rng(0)
    region = np.repeat(np.arange(4), 150)
    present = np.tile(np.arange(150), 4) < np.array([4, 10, 30, 70])[region]
    warmth = region + 0.15 * present + rng.normal(0, 0.3, 600)
    table = pl.DataFrame({"warmth": warmth, "region": region, "present": present * 1})
    data = fw.Dataset(table, target="present", groups="region", presence_background=True)
    return fw.evaluate(data, "logistic:C=1", cv=4).select()


def rates_within_folds(selection, threshold):
    """Recall and specificity of each fold, averaged by its number of presences."""
    rates, sizes = [], []
    for fold in selection.predictions().to_polars().partition_by("split"):
        present = fold["observed"].cast(int).to_numpy() == 1
        called = fold["suitability"].to_numpy() >= threshold
        rates.append([called[present].mean(), 1 - called[~present].mean()])
        sizes.append(present.sum())
    return np.average(rates, axis=0, weights=sizes)


def test_the_scores_at_the_threshold_are_means_over_the_folds_as_the_auc_is(selection):
    scores = {name: each["score"] for name, each in selection.to_dict()["candidates"][0]["metrics"].items()}
    recall, specificity = rates_within_folds(selection, selection.threshold)
    assert [scores["recall"], scores["specificity"]] == pytest.approx([recall, specificity])
    assert scores["tss"] == pytest.approx(recall + specificity - 1)
    assert scores["tss"] <= scores["auc"]


def test_the_threshold_is_the_best_within_folds(selection):
    tried = selection.predictions().to_polars()["suitability"].to_numpy()[::7]
    best = max(rates_within_folds(selection, threshold).sum() for threshold in tried)
    assert rates_within_folds(selection, selection.threshold).sum() >= best - 1e-12


def test_the_threshold_plot_draws_the_same_rates(selection):
    rates = selection.report_values()[1]["validation"]["threshold"]
    for step in (60, 100, 140):
        drawn = [rates["recall"][step], rates["specificity"][step]]
        assert drawn == pytest.approx(rates_within_folds(selection, THRESHOLDS[step]), abs=1e-3)


def test_differences_between_folds_alone_earn_no_skill():
    region = np.repeat(np.arange(4), 100)
    present = np.tile(np.arange(100), 4) < np.array([4, 10, 30, 70])[region]
    table = pl.DataFrame({"warmth": region + 0.5, "region": region, "present": present * 1})
    data = fw.Dataset(table, target="present", groups="region", presence_background=True)
    metrics = fw.evaluate(data, "logistic:C=1", cv=4).select().to_dict()["candidates"][0]["metrics"]
    assert [metrics[name]["score"] for name in ("auc", "tss", "boyce")] == pytest.approx(
        [0.5, 0, 0], abs=1e-9
    )


def test_an_own_ranking_metric_weights_the_folds_by_their_presences_as_the_auc_does():
    """One presence tops its fold's three background rows, and three lie below their fold's one."""
    y = np.array([1, 0, 0, 0, 1, 1, 1, 0])
    data = Data(X=np.empty((8, 0)), y=y, features=(), classes=(0, 1), declared_kind=PRESENCES)
    suitability = np.array([0.9, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.8])
    proba = np.column_stack([1 - suitability, suitability])[None]
    predictions = Predictions(layout=Layout.of(np.split(np.arange(8), 2)), predicted=y[None], proba=proba)
    for metric in ("auc", fw.own_metric(roc_auc_score, better="higher", reads="ranking")):
        assert score(get_metric(metric, data), data, predictions).score == pytest.approx([0.25])
