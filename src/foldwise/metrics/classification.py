"""Metrics for predicted classes and their probabilities.

With two classes, precision, recall, specificity and F1 are those of the positive class. With more, they are
the plain mean over the classes that were observed or predicted.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import SumMetric, ratio, tally_mean, terms

_SMALLEST_PROBABILITY = float(np.finfo(np.float64).eps)  # as in scikit-learn


@dataclass(frozen=True)
class Confusion:
    """The weight of each class's hits, predictions and observations.

    The first axis is the class. Of two classes, the positive one is first.
    """

    hit: Floats
    predicted: Floats
    observed: Floats

    @classmethod
    def of_two(cls, hits: Floats, false_alarms: Floats, positives: Floats, negatives: Floats) -> "Confusion":
        hits, false_alarms, positives, negatives = np.broadcast_arrays(
            hits, false_alarms, positives, negatives
        )
        rejected = negatives - false_alarms
        return cls(
            np.stack([hits, rejected]),
            np.stack([hits + false_alarms, rejected + (positives - hits)]),
            np.stack([positives, negatives]),
        )

    @property
    def total(self) -> Floats:
        return np.asarray(self.observed.sum(axis=0))

    def share(self, part: Floats, whole: Floats) -> Floats:
        """`part` over `whole` for the positive class, or its mean over several classes."""
        if len(part) == 2:
            return np.asarray(part[0] / whole[0])
        return _mean_over(np.where(whole > 0, part / whole, 0), self.observed + self.predicted > 0)


@dataclass(frozen=True, kw_only=True)
class LabelMetric(SumMetric):
    """A metric of the confusion matrix, which a sweep over thresholds can compute from running counts."""

    formula: Callable[[Confusion], Floats]

    def of(self, confusion: Confusion) -> Floats:
        with np.errstate(all="ignore"):
            values = self.formula(confusion)
        return np.where(np.isfinite(values), values, np.nan)


def _mean_over(values: Floats, included: Bools) -> Floats:
    return np.asarray(np.where(included, values, 0).sum(axis=0) / included.sum(axis=0))


def _tally_confusion(held: Held, bins: Bins) -> Floats:
    n_classes = len(held.classes)
    if n_classes == 2:
        held = held.with_matched_background()
        called = held.predicted == held.positive
        positive = held.observed == held.positive
        cells = (called & positive, called & ~positive, positive, ~positive)
        return terms(*(held.sum(cell, bins) for cell in cells))
    n_candidates = len(held.predicted)
    size = n_candidates * bins.count
    place = np.arange(n_candidates)[:, None] * bins.count + bins.of
    weights = np.broadcast_to(1.0 if held.weights is None else held.weights, place.shape)

    def by_class(labels: NDArray[Any], weights: Floats) -> Floats:
        cells = labels.astype(np.intp).clip(0, n_classes - 1) * size + place
        sums = np.bincount(cells.ravel(), weights.ravel(), n_classes * size)
        return np.asarray(sums, dtype=np.float64).reshape(n_classes, n_candidates, bins.count)

    hit = by_class(held.observed, weights * (held.predicted == held.observed))
    return np.concatenate([hit, by_class(held.predicted, weights), by_class(held.observed, weights)])


def _from_confusion(formula: Callable[[Confusion], Floats], sums: Floats) -> Floats:
    return formula(Confusion.of_two(*sums) if len(sums) == 4 else Confusion(*np.split(sums, 3)))


def _accuracy(c: Confusion) -> Floats:
    return np.asarray(c.hit.sum(axis=0) / c.total)


def _error(c: Confusion) -> Floats:
    return np.asarray((c.observed - c.hit).sum(axis=0) / c.total)


def _precision(c: Confusion) -> Floats:
    return c.share(c.hit, c.predicted)


def _recall(c: Confusion) -> Floats:
    return c.share(c.hit, c.observed)


def _specificity(c: Confusion) -> Floats:
    others = c.total - c.observed
    return c.share(others - (c.predicted - c.hit), others)


def _f1(c: Confusion) -> Floats:
    return c.share(2 * c.hit, c.observed + c.predicted)


def _balanced_accuracy(c: Confusion) -> Floats:
    present = c.observed > 0
    return np.where(present.sum(axis=0) > 1, _mean_over(c.hit / c.observed, present), np.nan)


def _tss(c: Confusion) -> Floats:
    false_alarm_rate = (c.predicted - c.hit) / (c.total - c.observed)
    return _mean_over(c.hit / c.observed - false_alarm_rate, c.observed > 0)


def _unlike(first: Floats, second: Floats, total: Floats) -> Floats:
    """The chance that two classes differ, when one is drawn from each of two sets of class weights."""
    return np.asarray(1 - (first * second).sum(axis=0) / total**2)


def _kappa(c: Confusion) -> Floats:
    return 1 - _error(c) / _unlike(c.observed, c.predicted, c.total)


def _mcc(c: Confusion) -> Floats:
    total = c.total
    observed, predicted = _unlike(c.observed, c.observed, total), _unlike(c.predicted, c.predicted, total)
    correlation = (_unlike(c.observed, c.predicted, total) - _error(c)) / np.sqrt(observed * predicted)
    # Always predicting one class carries no information, which is what 0 means.
    return np.where(observed > 1e-12, np.where(predicted > 1e-12, correlation, 0), np.nan)


def _cost(false_positive: float, false_negative: float, c: Confusion) -> Floats:
    missed = c.observed - c.hit
    return np.asarray((false_negative * missed[0] + false_positive * missed[1]) / c.total)


def _wrong(held: Held) -> Bools:
    return np.asarray(held.predicted != held.observed)


def _right(held: Held) -> Bools:
    return np.asarray(held.predicted == held.observed)


def _brier(held: Held) -> Floats:
    if len(held.classes) == 2:
        miss = held.proba[..., held.positive] - (held.observed == held.positive)
        return np.asarray(np.square(miss, out=miss))
    miss = held.proba - (held.observed[:, None] == np.arange(len(held.classes)))
    return np.asarray(np.einsum("cek,cek->ce", miss, miss))


def _log_loss(held: Held) -> Floats:
    observed = np.arange(len(held.observed)) * len(held.classes) + held.observed
    proba = held.proba.reshape(len(held.proba), -1).take(observed, axis=1)
    return np.asarray(-np.log(proba.clip(_SMALLEST_PROBABILITY, 1 - _SMALLEST_PROBABILITY)))


def _labels(name: str, title: str, formula: Callable[[Confusion], Floats], **other: Any) -> LabelMetric:
    usual: dict[str, Any] = {
        "better": "higher",
        "bounds": (0, 1),
        "undefined": "the held-out rows lack a class",
        "tally": _tally_confusion,
        "combine": partial(_from_confusion, formula),
    }
    return LabelMetric(name=name, title=title, reads="labels", formula=formula, **usual | other)


def _mean_of(per_entry: Callable[[Held], NDArray[Any]]) -> dict[str, Any]:
    return {"tally": partial(tally_mean, per_entry), "combine": ratio, "per_row": True}


def cost(false_positive: float, false_negative: float, name: str) -> LabelMetric:
    """The mean cost of a row, given the cost of each kind of mistake."""
    formula = partial(_cost, false_positive, false_negative)
    bounds = (0, max(false_positive, false_negative))
    return _labels(name, "cost per row", formula, better="lower", bounds=bounds, per_row=True)


_probabilities = partial(SumMetric, better="lower", reads="probabilities")

METRICS = (
    _labels("error", "error rate", _error, better="lower", **_mean_of(_wrong)),
    _labels("accuracy", "accuracy", _accuracy, **_mean_of(_right)),
    _labels("balanced_accuracy", "balanced accuracy", _balanced_accuracy),
    _labels("precision", "precision", _precision, undefined="the positive class is never predicted"),
    _labels("recall", "recall", _recall),
    _labels("specificity", "specificity", _specificity),
    _labels("f1", "F1", _f1),
    _labels("mcc", "MCC", _mcc, bounds=(-1, 1)),
    _labels("kappa", "kappa", _kappa, bounds=(-1, 1)),
    _labels("tss", "TSS", _tss, bounds=(-1, 1)),
    _probabilities(name="brier", title="Brier score", bounds=(0, 2), **_mean_of(_brier)),
    _probabilities(name="log_loss", title="log loss", bounds=(0, np.inf), **_mean_of(_log_loss)),
)
