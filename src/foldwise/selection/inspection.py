"""A closer look at the chosen candidate, from one more fit on each split."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise import running, splitters
from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.folds import Folds, Layout
from foldwise.limits import LISTED_SPLITS
from foldwise.metrics import score
from foldwise.models import Candidate, Equation, FittedCandidate
from foldwise.predictions import Predictions
from foldwise.selection.choice import Choice
from foldwise.selection.trial import Trial, at_threshold, winner_on
from foldwise.streams import Stream

MOST_SPLITS = 30
_FEW_SPLITS = 3
_LARGE, _LARGE_IF_QUICK = 5_000, 200_000  # rows
_THINNED_CELLS = 2_000_000
_SHUFFLED_ROWS = 20_000  # predictions that importance may spend, over all splits and predictors
_MOST_SHUFFLES = 5


@dataclass(frozen=True)
class Importance:
    """How much worse held-out rows score when one predictor is shuffled, with its sd over the splits."""

    feature: str
    value: float
    sd: float | None


@dataclass(frozen=True, eq=False)
class Inspection:
    on_training: Predictions | None
    importance: list[Importance]
    equations: list[Equation | None]


def few_folds(trial: Trial) -> Folds:
    """The trial's folds; or the default ones, where they are too many and too small to study one by one."""
    if trial.folds.n_splits <= MOST_SPLITS:
        return trial.folds
    return splitters.make_folds(splitters.as_splitter(None), trial.data, seed=trial.seed, domain=trial.domain)


def most_scored(candidate: Candidate) -> int:
    """The training rows scored per split; more are sampled. Neighbours and kernels are slow to predict."""
    return 5_000 if candidate.slow_to_predict else 50_000


def inspect(trial: Trial, choice: Choice, folds: Folds) -> Inspection:
    data, winner, rng = trial.data, trial.candidates[choice.winner], Stream.IMPORTANCE.generator(trial.seed)
    own, folds = folds is trial.folds, _spaced(folds, _affordable(trial, choice))
    effort = winner.effort_in(data)
    bare = replace(data, columns={} if effort is None else {str(winner.effort): effort})
    sampled, on_training, on_shuffled, equations = [], [], [], []
    shuffled_rows = _shuffled_rows(folds, len(winner.features), rng)
    shuffles = int(
        np.clip(_SHUFFLED_ROWS // max(1, len(shuffled_rows.rows) * len(winner.features)), 1, _MOST_SHUFFLES)
    )
    for split, (train, _) in enumerate(folds):
        trial.step("inspecting the choice", split, folds.n_splits)
        rows = bare.take(train)
        fitted = running.fit(winner, rows, trial.settings)
        equations.append(fitted.equation(rows))
        if own:
            sampled.append(_sample(train, most_scored(winner), rng))
            on_training.append(fitted.predict(bare.take(sampled[-1])))
        held = shuffled_rows.rows[shuffled_rows.span(split)]
        on_shuffled.append(_with_each_shuffled(fitted, bare, held, shuffles, rng))
    trial.step("inspecting the choice", folds.n_splits, folds.n_splits)
    if on_training:
        joined = _end_to_end(on_training, Layout.of(sampled, folds.layout.repeat))
        training: Predictions | None = at_threshold(data, joined, choice.threshold)
    else:
        training = _on_some_training_sets(trial, choice, rng)
    return Inspection(
        training, _importance(trial, choice, _end_to_end(on_shuffled, shuffled_rows), shuffles), equations
    )


def coefficients(
    trial: Trial,
    candidate: Candidate,
    fit: Callable[[], FittedCandidate],
    over_splits: Callable[[], list[Equation | None]],
) -> dict[str, Any] | None:
    """The final model's equation, with each term's sd over the splits; None unless it is linear."""
    if not candidate.has_equation or (final := fit().equation(trial.data)) is None:
        return None
    data, values = trial.data, final.values
    outcomes = list(data.classes) if values.shape[1] > 1 else [None]
    # scikit-learn's one equation is for the second class.
    sign = -1 if len(data.classes) == 2 and data.positive == 0 else 1
    seen: dict[str, list[Floats]] = {term: [] for term in final.terms}
    for each in over_splits():
        if each is not None and each.values.shape[1] == values.shape[1]:
            for term, line in zip(each.terms, each.values, strict=True):
                seen.get(term, []).append(line)
    spread = {term: np.std(lines, axis=0, ddof=1) for term, lines in seen.items() if len(lines) > 1}
    terms = [
        {
            "outcome": outcome,
            "term": term,
            "value": sign * line[at],
            "sd": spread[term][at] if term in spread else None,
        }
        for at, outcome in enumerate(outcomes)
        for term, line in zip(final.terms, values, strict=True)
    ]
    return {"link": final.link, "terms": terms}


def _sample(rows: Ints, most: int, rng: np.random.Generator) -> Ints:
    return rows if len(rows) <= most else np.sort(rng.choice(rows, most, replace=False))


def _shuffled_rows(folds: Folds, n_features: int, rng: np.random.Generator) -> Layout:
    most = max(100, _SHUFFLED_ROWS // (folds.n_splits * max(1, n_features)))
    return Layout.of((_sample(validation, most, rng) for _, validation in folds), folds.layout.repeat)


def _with_each_shuffled(
    fitted: FittedCandidate, data: Data, rows: Ints, shuffles: int, rng: np.random.Generator
) -> Predictions:
    """One line for the rows as they are, then `shuffles` lines for each predictor.

    Values are drawn from all rows, not the fold's own: a fold that is one site or one period may hold a
    single value of a predictor, which shuffling within it would leave in place.
    """
    X = data.X[rows]
    columns = [None, *np.repeat(data.positions(fitted.candidate.features), shuffles)]
    parts, step = [], max(1, _THINNED_CELLS // max(1, X.size))
    for start in range(0, len(columns), step):
        copies = np.tile(X, (len(columns[start : start + step]), 1, 1))
        for copy, column in zip(copies, columns[start:], strict=False):
            if column is not None:
                copy[:, column] = data.X[rng.integers(len(data), size=len(rows)), column]
        tiled = data.take(np.tile(rows, len(copies)))
        parts.append(fitted.predict(replace(tiled, X=copies.reshape(tiled.X.shape))))
    flat = _end_to_end(parts, parts[0].layout)
    return replace(
        flat, **{name: each.reshape(len(columns), len(rows), *each.shape[2:]) for name, each in _arrays(flat)}
    )


def _importance(trial: Trial, choice: Choice, shuffled: Predictions, shuffles: int) -> list[Importance]:
    metric, features = choice.metric, trial.candidates[choice.winner].features
    scores = score(metric, trial.data, at_threshold(trial.data, shuffled, choice.threshold))
    if np.isnan(scores.score).any():
        return []

    def rise(values: Floats) -> Floats:
        losses = np.where(np.isnan(values), np.nan, metric.loss(values))
        return np.asarray(
            (losses[1:] - losses[0]).reshape(len(features), shuffles, *values.shape[1:]).mean(axis=1)
        )

    by_split = rise(scores.per_split[:, ~np.isnan(scores.per_split).any(axis=0)])
    found = [
        Importance(name, float(value), float(each.std(ddof=1)) if len(each) > 1 else None)
        for name, value, each in zip(features, rise(scores.score), by_split, strict=True)
    ]
    return sorted(found, key=lambda each: -each.value)


def _on_some_training_sets(trial: Trial, choice: Choice, rng: np.random.Generator) -> Predictions | None:
    """Training-set predictions from evenly spaced splits: as many as the engine makes cheap."""
    if trial.folds.n_splits > LISTED_SPLITS:
        return None
    quick = trial.is_quick(choice.winner) and not trial.data.levels
    folds = _spaced(trial.folds, max(_THINNED_CELLS // len(trial.data) * quick, _affordable(trial, choice)))
    most = most_scored(trial.candidates[choice.winner])
    layout = Layout.of((_sample(train, most, rng) for train, _ in folds), np.zeros_like(folds.layout.repeat))
    scored = folds.with_splits(layout, folds.train)
    return winner_on(trial, choice, trial.data, scored)


def _affordable(trial: Trial, choice: Choice) -> int:
    """How many splits to refit. On a large table, each has rows enough to stand for the others."""
    large = _LARGE_IF_QUICK if trial.is_quick(choice.winner) else _LARGE
    return _FEW_SPLITS if len(trial.data) > large else MOST_SPLITS


def _spaced(folds: Folds, most: int) -> Folds:
    if folds.n_splits <= most:
        return folds
    splits = np.linspace(0, folds.n_splits - 1, most).astype(np.intp).tolist()
    layout, training = Layout.of(map(folds.validation, splits)), [folds.train(each) for each in splits]
    return folds.with_splits(layout, training.__getitem__)


def _arrays(predictions: Predictions) -> list[tuple[str, Any]]:
    named = ((name, getattr(predictions, name)) for name in ("predicted", "proba", "decision"))
    return [(name, values) for name, values in named if values is not None]


def _end_to_end(parts: list[Predictions], layout: Layout) -> Predictions:
    joined: dict[str, Any] = {
        name: np.concatenate([getattr(part, name) for part in parts], axis=1) for name, _ in _arrays(parts[0])
    }
    return replace(parts[0], layout=layout, **joined)
