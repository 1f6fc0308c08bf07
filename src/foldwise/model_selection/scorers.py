"""scikit-learn's scorers, applied to held-out predictions: the common ones in bulk, the rest one by one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import d2_tweedie_score, get_scorer, make_scorer

from foldwise import metrics
from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.metrics import Held
from foldwise.model_selection.request import NotOursError, class_counts, require
from foldwise.models import estimators
from foldwise.models.estimators import private_names
from foldwise.running import Outcome

# Scorers that equal one of our metrics, for each kind of target. "neg_" changes the sign.
_VALUES = {
    "r2": "mse",  # over the variance, which all candidates share
    "neg_mean_squared_error": "mse",
    "neg_root_mean_squared_error": "rmse",
    "neg_mean_absolute_error": "mae",
}
_CLASSES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced_accuracy",
    "matthews_corrcoef": "mcc",
    "neg_log_loss": "log_loss",
}
_MANY = _CLASSES | {f"{name}_macro": name for name in ("f1", "precision", "recall")}
_TWO = _CLASSES | {"roc_auc": "auc"}
_ONE_IS_POSITIVE = _TWO | {name: name for name in ("f1", "precision", "recall", "average_precision")}
_ONE_IS_POSITIVE["neg_brier_score"] = "brier"
_RANKING = ("roc_auc", "average_precision")
_SATURATED = 1e-9  # probabilities this near 0 or 1 may tie where their decision values don't


@dataclass(frozen=True, kw_only=True)
class Scorer:
    """A scorer that needs nothing of a fitted estimator but its predictions."""

    name: str | None  # scikit-learn's, if it has one
    score: Any
    takes_weights: bool
    reads_proba: bool
    prefers_decision: bool
    needs_decision: bool  # boosting gives scores a hair apart, which probabilities would round into ties

    @classmethod
    def of(cls, scoring: Any, finals: Sequence[Any]) -> "Scorer":
        scoring = _own_score(finals) if scoring is None else scoring
        name = scoring if isinstance(scoring, str) else None
        try:
            score = get_scorer(name) if name else scoring
        except ValueError as error:
            raise NotOursError from error
        # Only what `make_scorer` makes is sure to leave the estimator alone; what it reads is private.
        require(type(score) is type(make_scorer(abs)))
        parts = private_names.scorer_parts(score)
        if parts is None:
            raise NotOursError
        methods, metric = parts
        used = {next((method for method in methods if hasattr(final, method)), None) for final in finals}
        boosted = all(map(estimators.is_boosting, finals))
        if "decision_function" in used and name in _RANKING:
            require(boosted or all(map(estimators.ranks_by_probability, finals)))
        else:
            require(used in ({"predict"}, {"predict_proba"}))
        return cls(
            name=name,
            score=score,
            takes_weights="sample_weight" in signature(metric).parameters,
            reads_proba=used != {"predict"},
            prefers_decision="decision_function" in used,
            needs_decision="decision_function" in used and boosted,
        )

    def per_split(self, outcome: Outcome, data: Data, y: Any) -> Floats:
        """Scores (candidates, splits). `y` is the target as the user gave it."""
        predictions, layout = outcome.predictions, outcome.predictions.layout
        if self.prefers_decision:
            require(len(data.classes) == 2 and (self.needs_decision or not _saturated(predictions, data)))
        if self.needs_decision:  # a ranking scorer reads either alike
            predictions = replace(predictions, proba=predictions.decision)
        scores, classes = self._in_bulk(predictions, data), np.array(data.classes)
        # Log loss clips probabilities by their precision, which a ranking doesn't feel.
        single = outcome.single_precision if self.reads_proba and self.name not in _RANKING else frozenset()
        scores[list(single)] = np.nan
        # Where a score has no value, scikit-learn has conventions and warnings of its own.
        for split in np.flatnonzero(np.isnan(scores).any(axis=0)).tolist():
            span = layout.span(split)
            observed = private_names.take(y, layout.rows[span])
            weights = {} if data.weights is None else {"sample_weight": data.weights[layout.rows[span]]}
            for candidate in np.flatnonzero(np.isnan(scores[:, split])).tolist():
                predicted = predictions.predicted[candidate, span]
                proba = None if predictions.proba is None else predictions.proba[candidate, span]
                if proba is not None and candidate in single:
                    proba = proba.astype(np.float32)
                model = _Labels(classes, predicted, proba) if data.classes else _Values(predicted)
                try:
                    scores[candidate, split] = self.score(model, None, observed, **weights)
                except Exception as error:
                    raise NotOursError from error
        return scores

    def _in_bulk(self, predictions: Predictions, data: Data) -> Floats:
        """Scores (candidates, splits) by foldwise's metrics; NaN where the scorer itself must be asked."""
        layout, n_classes = predictions.layout, len(data.classes)
        if data.classes in ((0, 1), (-1, 1)):
            known = _ONE_IS_POSITIVE
        else:
            known = {0: _VALUES, 2: _TWO}.get(n_classes, _MANY)
        if self.name not in known:
            return np.full((len(predictions), layout.n_splits), np.nan)
        scores = metrics.score(metrics.get_metric(known[self.name], data), data, predictions).per_split
        scores = np.array(-scores if self.name.startswith("neg_") else scores, order="C")
        if self.name == "r2":
            scores = 1 - scores / _variances(Held.of(data, predictions))
        if n_classes and self.name != "accuracy":
            scores[:, ~class_counts(data.y[layout.rows], n_classes, layout).all(axis=1)] = np.nan
        if n_classes and data.weights is not None and not data.weights.all():
            scores[:, np.unique(layout.split[data.weights[layout.rows] == 0])] = np.nan
        return scores


def _variances(held: Held) -> Floats:
    """The variance of each split's observed values; NaN where they hardly vary."""
    splits = held.splits
    with np.errstate(all="ignore"):
        total = held.total(splits)
        means = held.sum(held.observed, splits) / total
        variances = held.sum((held.observed - means[0, splits.of]) ** 2, splits) / total
    return np.where(variances > 1e-20 * means**2, variances, np.nan)


def _own_score(finals: Sequence[Any]) -> Any:
    """The scorer that equals the estimators' `score` method."""
    name, *others = set(map(estimators.own_scoring, finals))
    require(name and not others)
    return make_scorer(d2_tweedie_score, power=1) if name == "poisson d2" else name


def _saturated(predictions: Predictions, data: Data) -> bool:
    """Whether any row's own class has a probability so near 0 that it may tie with another row's.

    Ties among rows of one class change nothing, so only confident mistakes matter.
    """
    assert predictions.proba is not None
    observed = data.y[predictions.layout.rows]
    return any(proba[np.arange(len(observed)), observed].min() < _SATURATED for proba in predictions.proba)


class _Values(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted regressor."""

    def __init__(self, predicted: Any) -> None:
        self.predicted = predicted

    def predict(self, X: Any) -> Any:
        return self.predicted.copy()


class _Labels(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Stands in for a fitted classifier."""

    def __init__(self, classes: Any, predicted: Any, proba: Any) -> None:
        self.classes_, self.predicted, self.proba = classes, predicted, proba

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predicted]

    def predict_proba(self, X: Any) -> Any:
        return self.proba.copy()
