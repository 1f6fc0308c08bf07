"""Awkward tables, every kind of Folds, and the plain scikit-learn loop that defines the right answer."""

import warnings
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.preprocessing import StandardScaler

from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.engines.linear import ENGINES
from foldwise.engines.protocol import Batch, Problem, Scaling

FLAWS = ("ties", "duplicates", "constant", "collinear", "one-hot", "rare", "outlier", "offset", "scales")
SCHEMES = (
    "kfold",
    "repeats",
    "loo",
    "pairs",
    "groups",
    "buffer",
    "forward",
    "bootstrap",
    "holdout",
    "overlap",
)
SCALINGS = (None, Scaling(), Scaling(), Scaling(), Scaling(centre=False), Scaling(scale=False))


def make_table(rng, n, p, flaws):
    X = rng.normal(size=(n, p))
    if "ties" in flaws:
        X = X.round()
    if "duplicates" in flaws:
        X[n // 2 :] = X[: n - n // 2]
    signal = X @ rng.normal(size=p) / np.sqrt(p)
    if "outlier" in flaws:
        X[rng.integers(n), 0] = 1e5
    if "scales" in flaws:
        X *= 10.0 ** rng.integers(-2, 3, size=p)
    if "offset" in flaws:
        X += 2000
    extra = {
        "constant": np.full(n, 0.1),
        "collinear": 2 * X[:, 0] - X[:, -1],
        "one-hot": np.eye(3)[rng.integers(3, size=n)],
        "rare": 0.3 + (np.arange(n) == rng.integers(n)),
    }
    return np.column_stack([X, *(extra[flaw] for flaw in extra if flaw in flaws)]), signal


def make_folds(rng, n, scheme):
    rows = np.arange(n)

    def labelled(labels):
        return Folds.from_labels(np.array(labels), scheme=scheme)

    def paired(pairs):
        return Folds.from_pairs(pairs, n, scheme=scheme)

    match scheme:
        case "kfold":
            return labelled(rng.permutation(n) % 4)
        case "repeats":
            return labelled([rng.permutation(n) % 3 for _ in range(2)])
        case "loo":
            return labelled(np.where(rows < 26, rows, -1))
        case "pairs":
            layout = Layout.of(np.array(pair) for pair in combinations(range(8), 2))
            return Folds(scheme=scheme, n_rows=n, held_out=layout)
        case "groups":
            return labelled(np.where(rows < 25, rows, rng.integers(-1, 25, size=n)))
        case "buffer":
            near = [rows[max(0, row - 1) : row + 2] for row in rows]
            return replace(make_folds(rng, n, "loo"), excluding=near.__getitem__)
        case "forward":
            return paired((rows[:end], rows[end : end + 5]) for end in (n // 2, n - 10, n - 5))
        case "bootstrap":
            return paired((rng.integers(n, size=n), rng.integers(n, size=7)) for _ in range(3))
        case "holdout":
            return labelled(np.where(rows % 4 == 0, 0, -1))
        case "overlap":
            return make_folds(rng, n, "kfold").on_training_rows()


def make_problem(seed, *, n=40, p=3, flaws=None, scheme=None, target="real", **given):
    """A random problem; whatever isn't given is drawn."""
    rng = np.random.default_rng(seed)
    flaws = [flaw for flaw in FLAWS if rng.random() < 0.2] if flaws is None else flaws
    X, signal = make_table(rng, n, p, flaws)
    noisy, n_classes = signal + rng.normal(size=n), 0
    if target == "real":
        y = noisy + 50
    elif target == "count":
        y = rng.poisson(np.exp(signal / 2 + 1)) / 2
    else:
        y, n_classes = noisy.argsort().argsort() * target // n, target
    weights = rng.exponential(size=n) * (rng.random(n) > 0.1) if rng.random() < 0.4 else None
    drawn = {"weights": weights, "scaling": SCALINGS[rng.integers(len(SCALINGS))]}
    X.flags.writeable = False
    folds = make_folds(rng, n, scheme or rng.choice(SCHEMES))
    return Problem(X=X, y=y, folds=folds, n_classes=n_classes, **(drawn | given))


@dataclass
class Result:
    out: Predictions
    handbacks: list
    kept: np.ndarray  # per candidate and entry: whether the engine answered


def blank(problem, n_candidates):
    shape = (n_candidates, len(problem.folds.layout.rows))
    proba = np.full((*shape, problem.n_classes), np.nan) if problem.n_classes else None
    predicted = np.full(shape, -1 if problem.n_classes else np.nan)
    return Predictions(layout=problem.folds.layout, predicted=predicted, proba=proba)


def engine_for(model):
    return next(engine for engine in ENGINES if type(model) in engine.estimators)


def run_engine(models, problem, columns=None, *, proba=True):
    kind, engine = type(models[0]), engine_for(models[0])
    settings = [model.get_params() for model in models]
    assert [engine.declines(kind, each, problem) for each in settings] == [None] * len(models)
    out, progress = blank(problem, len(models)), []
    out = out if proba else replace(out, proba=None)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        batch = Batch(estimator=kind, settings=settings, columns=columns)
        handbacks = engine.run(batch, problem, out, progress.append)
    assert sum(progress) == problem.folds.layout.n_splits
    assert len({(each.candidate, each.split) for each in handbacks}) == len(handbacks)
    kept = np.ones(out.predicted.shape, dtype=bool)
    for each in handbacks:
        kept[each.candidate, out.layout.span(each.split)] = False
    return Result(out, list(handbacks), kept)


def refit(models, problem, columns, kept):
    out, scaling = blank(problem, len(models)), problem.scaling
    for split, (train, validation) in enumerate(problem.folds):
        X, span = problem.X, out.layout.span(split)
        weights = None if problem.weights is None else problem.weights[train]
        if scaling and kept[:, span].any():
            scaler = StandardScaler(with_mean=scaling.centre, with_std=scaling.scale)
            X = scaler.fit(X[train]).transform(X)
        for candidate in np.flatnonzero(kept[:, span].any(axis=1)):
            own = X if columns is None else X[:, columns[candidate]]
            fitted = clone(models[candidate]).fit(own[train], problem.y[train], sample_weight=weights)
            out.predicted[candidate, span] = fitted.predict(own[validation])
            if is_classifier(fitted):
                out.proba[candidate, span] = 0
                out.proba[candidate, span][:, fitted.classes_] = fitted.predict_proba(own[validation])
    return out


def check(
    models,
    problem,
    *,
    columns=None,
    tolerance=1e-8,
    tight=None,
    complete=False,
    may_hand_back=False,
    labels=True,
):
    """Assert that what the engine answers is what refitting gives, with `tight` settings if any.

    It must answer something, or there is nothing to compare, unless it `may_hand_back` every fit.
    """
    result = run_engine(models, problem, columns)
    assert may_hand_back or result.kept.any(), "the engine handed back every fit"
    if complete:
        assert result.handbacks == []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        truth = refit(
            [clone(each).set_params(**tight or {}) for each in models], problem, columns, result.kept
        )
    found, kept = result.out, result.kept
    if labels or not problem.n_classes:
        np.testing.assert_allclose(
            found.predicted[kept], truth.predicted[kept], rtol=tolerance, atol=tolerance
        )
    if problem.n_classes:
        np.testing.assert_allclose(found.proba[kept], truth.proba[kept], rtol=0, atol=tolerance)
    return result


def holds_for_seeds(count, case):
    """Check `case(seed, pick)` for many seeds. A fit that is handed back is right by definition, so the
    engine must also have answered most of them itself.
    """
    shares = []
    for seed in range(count):
        rng = np.random.default_rng([seed, 1])
        result = case(seed, lambda *options, rng=rng: options[rng.integers(len(options))])
        shares += [] if result is None else [result.kept.mean()]
    assert len(shares) > count / 2
    assert np.mean(shares) >= 0.8


@pytest.fixture(scope="session")
def lab():
    class Lab:
        problem = staticmethod(make_problem)
        run = staticmethod(run_engine)
        agrees = staticmethod(check)
        holds = staticmethod(holds_for_seeds)
        schemes = SCHEMES
        flaws = FLAWS

        @staticmethod
        def declines(model, problem):
            return engine_for(model).declines(type(model), model.get_params(), problem)

    return Lab
