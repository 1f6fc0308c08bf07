"""Built-in models with categories and gaps take all splits at once, and still equal refitting."""

from dataclasses import replace

import numpy as np
import pytest

from foldwise import running
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.models import list_candidates, named_models
from foldwise.running import one_split

pytestmark = pytest.mark.slow

N = 60


def table(seed, *, classes=0, gaps=0.0, levels=3, numbers=3, rounded=False, rare=False, weighted=False):
    rng = np.random.default_rng(seed)
    X, codes = rng.normal(size=(N, numbers)), rng.integers(max(levels, 1), size=N) * 1.0
    y = X.sum(axis=1) + codes + rng.normal(size=N)
    X = (X.round() if rounded else X) * 0.3 + 7 * np.arange(numbers)
    X[rng.random(X.shape) < gaps] = np.nan
    codes[:4] = np.nan
    if rare:  # a level and an outlier that one split never sees
        codes[5], X[6, :1] = levels, 1e4
    return Data(
        X=np.column_stack([codes, X]) if levels else X,
        y=y.argsort().argsort() * classes // N if classes else np.exp(y / 4),
        features=(*["kind"] * bool(levels), *(f"x{each}" for each in range(numbers))),
        levels={"kind": tuple("abcdefg"[: levels + rare])} if levels else {},
        classes=tuple(range(classes)),
        weights=rng.exponential(size=N) if weighted else None,
    )


def folds_of(scheme):
    rows = np.arange(N)
    if scheme == "repeats":
        labels = [np.random.default_rng(seed).permutation(N) % 20 for seed in range(2)]
        return Folds.from_labels(np.array(labels), scheme=scheme)
    folds = Folds.from_labels(rows % 4 if scheme == "kfold" else np.where(rows < 34, rows, -1), scheme=scheme)
    if scheme == "pairs":
        return Folds.from_pairs(list(folds), N, scheme=scheme)
    return replace(folds, excluding=lambda split: rows[split : split + 2]) if scheme == "buffer" else folds


@pytest.fixture
def compare(monkeypatch):
    """Asserts that both ways agree, and returns the splits that were preprocessed one by one."""
    alone, start = set(), one_split._Preprocessed.__init__

    def counted(self, task, *others):
        alone.add(task.split)
        start(self, task, *others)

    monkeypatch.setattr(one_split._Preprocessed, "__init__", counted)

    def check(model, data, scheme, atol=1e-8):
        candidates, folds = list_candidates(named_models([model]), data, 40), folds_of(scheme)
        slow = running.cross_validate(candidates, data, folds, running.RunSettings(fast=False))
        alone.clear()
        fast = running.cross_validate(candidates, data, folds, running.RunSettings())
        for ours, theirs in zip(fast, slow, strict=True):
            assert not ours.failures and not theirs.failures
            for name, values in theirs.predictions.arrays.items():
                np.testing.assert_allclose(ours.predictions.arrays[name], values, rtol=atol, atol=atol)
        return alone

    return check


@pytest.mark.parametrize("scheme", ["kfold", "loo"])
@pytest.mark.parametrize(
    ("model", "classes", "atol"),
    [
        ("linear", 0, 1e-8),
        ("ridge:alpha=0.01,10,degree=2", 0, 1e-8),
        ("ridge:alpha=1,scale=false", 0, 1e-8),
        ("ridge:alpha=1,fit_intercept=false", 0, 1e-8),
        ("lasso:alpha=0.01,0.1", 0, 1e-6),
        ("poisson:alpha=0.01", 0, 1e-6),
        ("logistic:C=0.1,10", 3, 1e-6),
        ("knn:k=1,4,weights=uniform,distance", 0, 1e-8),
    ],
)
def test_categories(compare, model, classes, atol, scheme):
    alone = compare(model, table(0, classes=classes, weighted=scheme == "loo"), scheme, atol)
    assert not alone or "degree" in model


@pytest.mark.parametrize("seed", range(16))
def test_gaps_ties_and_rare_values(compare, seed):
    rng = np.random.default_rng(seed)
    model = ["ridge:alpha=0.01,30", "knn:k=1,2,5", "linear", "knn:k=3,weights=distance,p=1,2"][seed % 4]
    data = table(
        seed,
        classes=3 * ("knn" in model and rng.random() < 0.5),
        gaps=0.15,
        levels=3 * (seed % 3 > 0),
        rounded=seed >= 8,
        rare=rng.random() < 0.5,
        weighted=rng.random() < 0.5,
    )
    scheme = ["loo", "buffer", "pairs", "loo"][seed // 4]
    assert len(compare(model + ",scale=false" * (seed in (4, 9)), data, scheme)) <= 8


@pytest.mark.parametrize("model", ["knn:k=1..6", "lasso:alpha=0.02"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_repeated_folds_of_rounded_numbers(compare, model, gaps):
    assert len(compare(model, table(1, gaps=gaps, rounded=True), "repeats", 1e-6)) <= 20


@pytest.mark.parametrize("model", ["ridge:alpha=1", "knn:k=3,weights=distance"])
def test_only_the_split_that_lacks_a_level_is_preprocessed_alone(compare, model):
    assert compare(model, table(0, rare=True), "loo") == {5}
    assert compare(model, table(0, rare=True, numbers=0), "loo") == {5}


def test_a_column_with_one_value_or_none_is_filled_split_by_split(compare):
    data = table(0, gaps=0.1)
    data.X[1:, 1], data.X[:, 2] = np.nan, np.nan
    assert len(compare("ridge:alpha=1", data, "loo")) == 34
