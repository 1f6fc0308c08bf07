"""The best that a metric can be made to score without predictors: what a model has to beat."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric, score
from foldwise.models import Model
from foldwise.models.target import effort_of
from foldwise.selection.rules import near_best

_LEVELS = sorted(np.arange(1, 40) / 40, key=lambda level: abs(level - 0.5))
_MOST_ROWS, _MOST_CLASSES = 20_000, 20  # that the rules are compared on
_MOST_SPLITS = 200  # beyond this, the rest of the table is as good as all of it


@dataclass(frozen=True)
class BaselineRule:
    """The mean or the class shares, unless it says otherwise. With effort, it predicts a rate."""

    quantile: float | None = None
    label: int | None = None
    guesses: bool = False  # each class as often as it occurs, which suits means over classes

    @classmethod
    def best(cls, metric: Metric, data: Data, effort: Floats | None) -> "BaselineRule":
        """The one that scores best on these rows; of equals, the plainest."""
        rules = [cls()]
        if not data.classes:
            rules += [cls(quantile=float(level)) for level in _LEVELS]
        elif metric.reads == "labels":
            commonest = np.argsort(-_shares(data), kind="stable")[:_MOST_CLASSES].tolist()
            rules = [cls(label=label) for label in commonest] + [cls(guesses=True)] * (len(commonest) > 2)
        rows = np.arange(0, len(data), len(data) // _MOST_ROWS + 1)
        some, effort = data.keep(()).with_columns().take(rows), None if effort is None else effort[rows]
        lines = (rule.predict(some, effort, some, effort) for rule in rules)
        losses = metric.loss([score(metric, some, line, per_split=False).score[0] for line in lines])
        return rules[int(np.argmax(near_best(losses)))]

    def describe(self, data: Data, effort: str | None) -> str:
        if self.label is not None:
            return f"always predicts {str(data.classes[self.label])!r}"
        if data.classes:
            return "guesses by the class shares" if self.guesses else "gives every row the class shares"
        level = {None: "mean", 0.5: "median"}.get(self.quantile) or f"{self.quantile:g} quantile"
        return f"predicts the {level}" + (f" rate times {effort!r}" if effort else "")

    def predict(self, training: Data, effort: Floats | None, rows: Data, own: Floats | None) -> Predictions:
        """For `rows`, whose effort is `own`."""
        layout = Layout.of([np.arange(len(rows))])
        if training.classes:
            return self._classify(training, rows.y, layout)
        rate = self._rate(training, effort, np.arange(len(training)))
        return Predictions(
            layout=layout, predicted=np.full((1, len(rows)), rate) * (1 if own is None else own)
        )

    def cross_validate(self, data: Data, effort: Floats | None, folds: Folds) -> Predictions:
        """Class shares are the whole table's, since a training set's lean away from its held-out rows'.

        With two equal classes, leave-one-out always trains on a majority of the other one.
        """
        layout = folds.layout
        if data.classes:
            return self._classify(data, data.y[layout.rows], layout)
        if folds.complementary and folds.n_splits > _MOST_SPLITS:
            rates = np.full(folds.n_splits, self._rate(data, effort, np.arange(len(data))))
        else:
            rates = np.array([self._rate(data, effort, train) for train, _ in folds])
        predicted = rates[layout.split] * (1 if effort is None else effort[layout.rows])
        return Predictions(layout=layout, predicted=predicted[None])

    def _rate(self, data: Data, effort: Floats | None, rows: Ints) -> float:
        rates, weights = data.y[rows], np.ones(len(rows)) if data.weights is None else data.weights[rows]
        if effort is not None:
            rates, weights = rates / effort[rows], weights * effort[rows]
        if self.quantile is None:
            return float(np.average(rates, weights=weights))
        return float(np.quantile(rates, self.quantile, weights=weights, method="inverted_cdf"))

    def _classify(self, training: Data, observed: Ints, layout: Layout) -> Predictions:
        shares = _shares(training)
        labels = np.full(len(observed), shares.argmax() if self.label is None else self.label)
        if self.guesses:  # dealt evenly within each class, so that it scores as chance does on average
            for label in np.unique(observed):
                members = np.flatnonzero(observed == label)
                turns = (np.arange(len(members)) + (label * 0.618 + 0.5) % 1) / len(members)
                labels[members] = np.searchsorted(np.cumsum(shares)[:-1], turns)
        proba = np.broadcast_to(shares, (1, len(observed), len(shares)))
        return Predictions(layout=layout, predicted=labels[None], proba=proba)


def effort_values(effort: str | None, data: Data) -> Floats | None:
    return effort_of(Model("baseline", offset=effort), data)


def _shares(data: Data) -> Floats:
    totals = np.bincount(data.y, data.weights, len(data.classes))
    return np.asarray(totals / totals.sum())
