"""The best that a metric can be made to score without predictors: what a model has to beat."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise import splitters
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.derived.past_terms import LAST
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric, score
from foldwise.models import Candidate
from foldwise.models.builtin import built_in
from foldwise.models.builtin.baseline.group_means import group_means, means_for
from foldwise.models.effort import as_rates, effort_in, with_only_effort
from foldwise.models.forecasters import NULLS
from foldwise.models.model import Model
from foldwise.results.result import BaselineDict
from foldwise.selection.rules import near_best

_LEVELS = sorted(np.arange(1, 40) / 40, key=lambda level: abs(level - 0.5))
_MOST_ROWS, _MOST_CLASSES = 20_000, 20  # that the rules are compared on
_MOST_SPLITS = 200  # beyond this, the rest of the table is as good as all of it


@dataclass(frozen=True, kw_only=True)
class BaselineRule:
    """A prediction without predictors: the mean or the class shares, unless it says otherwise."""

    effort: str | None = None  # with this column it predicts a rate, since working longer is no skill
    by_group: bool = False  # each of the same groups has its own
    shrunk: bool = False  # towards that of all rows
    quantile: float | None = None
    label: int | None = None
    guesses: bool = False  # each class as often as it occurs, which suits means over classes

    @classmethod
    def plain(cls, data: Data, winner: Candidate | None) -> "BaselineRule":
        """What the built-in baseline does. It has the winner's effort, or else any other model's."""
        effort = (winner.effort if winner else None) or next(iter(data.efforts), None)
        if data.past_terms is not None:
            return NullForecast(effort=effort)
        return cls(effort=effort, by_group=data.known_groups is not None)

    def best_on(self, metric: Metric, data: Data, folds: Folds) -> "BaselineRule":
        """The one of its `alternatives` that scores best on these folds."""
        rules = list(self.alternatives().values())
        if not rules:
            return self
        scores = [score(metric, data, rule.cross_validate(data, folds), per_split=False) for rule in rules]
        losses = np.nan_to_num(metric.loss([scored.score[0] for scored in scores]), nan=np.inf)
        return rules[int(np.argmin(losses))]

    def alternatives(self) -> dict[str, "BaselineRule"]:
        """By name, the null models of which the baseline is the best; none if there is only this one."""
        return {}

    def as_in(self, validated: BaselineDict | None) -> "BaselineRule":
        """This rule with the effort that it had in validation, which only another model may have named."""
        return replace(self, effort=validated["effort"]) if validated and validated["effort"] else self

    def suited_to(self, metric: Metric, data: Data) -> "BaselineRule":
        """The form of this plain rule that scores best on these rows; of equals, the plainest."""
        rows = with_only_effort(data, self.effort).keep(()).with_columns()
        overall = replace(self, by_group=False)._best_overall(metric, rows)
        return self._best_for_groups(overall, metric, rows) if self.by_group else overall

    def as_model(self) -> Model:
        """The built-in baseline that does as this plain rule does."""
        return Model("baseline", offset=self.effort)

    def is_candidate(self, candidate: Candidate) -> bool:
        """Whether the candidate is that built-in baseline."""
        return candidate.is_plain_baseline and candidate.effort == self.effort

    def describe(self, data: Data) -> str:
        if self.label is not None:
            return f"always predicts {str(data.classes[self.label])!r}"
        if self.guesses:
            return "guesses by the class shares"
        whose = "each group's own" if self.by_group else "the"
        if data.classes:
            words = (
                "gives every row its own group's class shares"
                if self.by_group
                else "gives every row the class shares"
            )
        else:
            level = {None: "mean", 0.5: "median"}.get(self.quantile) or f"{self.quantile:g} quantile"
            words = f"predicts {whose} {level}"
        if self.effort:
            words += f" rate times {self.effort!r}"
        return f"{words}, shrunk towards the overall one" if self.shrunk else words

    def predict(self, training: Data, rows: Data) -> Predictions:
        """Learn from the training rows, and predict the others."""
        layout = Layout.of([np.arange(len(rows))])
        if self.by_group:
            return self._as_predictions(training, self._for_groups(training, rows), layout, rows)
        if training.classes:
            return self._classify(training, rows.y, layout)
        rate = self._rate(*as_rates(training, self.effort))
        return self._as_predictions(training, np.full((len(rows), 1), rate), layout, rows)

    def cross_validate(self, data: Data, folds: Folds) -> Predictions:
        """Its held-out predictions on these folds.

        Overall class shares are the whole table's, since a training set's lean away from its held-out rows'.
        With two equal classes, leave-one-out always trains on a majority of the other one.
        """
        layout = folds.layout
        data = with_only_effort(data, self.effort).keep(()).with_columns()
        if self.by_group:
            values = [self._for_groups(data.take(train), data.take(rows)) for train, rows in folds]
            return self._as_predictions(data, np.concatenate(values), layout, data)
        if data.classes:
            return self._classify(data, data.y[layout.rows], layout)
        rates, weights = as_rates(data, self.effort)
        if folds.complementary and folds.n_splits > _MOST_SPLITS:
            by_split = np.full(folds.n_splits, self._rate(rates, weights))
        else:
            by_split = np.array(
                [self._rate(rates[train], None if weights is None else weights[train]) for train, _ in folds]
            )
        return self._as_predictions(data, by_split[layout.split, None], layout, data)

    def _best_overall(self, metric: Metric, data: Data) -> "BaselineRule":
        rules = [self]
        if not data.classes:
            rules += [replace(self, quantile=float(level)) for level in _LEVELS]
        elif metric.reads == "labels":
            commonest = np.argsort(-_shares(data), kind="stable")[:_MOST_CLASSES].tolist()
            rules = [replace(self, label=label) for label in commonest]
            if len(commonest) > 2:
                rules.append(replace(self, guesses=True))
        some = data.take(np.arange(0, len(data), len(data) // _MOST_ROWS + 1))
        scores = [score(metric, some, rule.predict(some, some), per_split=False).score[0] for rule in rules]
        return rules[int(np.argmax(near_best(metric.loss(scores))))]

    def _best_for_groups(self, overall: "BaselineRule", metric: Metric, data: Data) -> "BaselineRule":
        """Each group's own mean, unless another rule beats it by a standard error of their difference.

        The means of small groups are noisy. Any model that merely shrank them would beat them, and that would
        be taken for skill in its predictors.
        """
        rules = [self, replace(self, shrunk=True), overall]
        if overall.quantile is not None:
            rules.append(replace(self, quantile=overall.quantile))
        try:
            folds = splitters.make_folds(splitters.as_splitter(None), replace(data, coords=None))
        except InputError:  # rows that were split in the user's own way may not bear the default folds
            return self
        scores = [score(metric, data, rule.cross_validate(data, folds)) for rule in rules]
        losses = metric.loss([scored.score[0] for scored in scores])
        best = int(np.argmax(near_best(losses)))
        differences = (scores[best].per_split - scores[0].per_split).ravel()
        differences = differences[np.isfinite(differences)]
        error = differences.std(ddof=1) / np.sqrt(len(differences)) if len(differences) > 1 else 0.0
        return rules[best] if losses[best] + error < losses[0] else self

    def _rate(self, rates: Floats, weights: Floats | None) -> float:
        weights = np.ones(len(rates)) if weights is None else weights
        if self.quantile is None:
            return float(np.average(rates, weights=weights))
        return float(np.quantile(rates, self.quantile, weights=weights, method="inverted_cdf"))

    def _for_groups(self, training: Data, rows: Data) -> Floats:
        """For each row, its group's rate, or its group's share of each class."""
        if training.groups is None or rows.groups is None:
            raise InputError("The baseline predicts each group's own value; give these rows their groups.")
        rates, weights = as_rates(training, self.effort)
        if self.quantile is not None:
            return means_for(self._group_quantiles(rates, weights, training.groups)[:, None], rows.groups)
        values = np.eye(len(training.classes))[training.y] if training.classes else rates[:, None]
        return means_for(group_means(values, weights, training.groups, shrunk=self.shrunk), rows.groups)

    def _group_quantiles(self, rates: Floats, weights: Floats | None, groups: Ints) -> Floats:
        """A value for each group's code, and a last for any other group."""
        assert self.quantile is not None
        weights = np.ones(len(rates)) if weights is None else weights
        order = np.lexsort((rates, groups))
        totals = np.bincount(groups, weights, groups.max() + 2)
        wanted = np.cumsum(totals) - (1 - self.quantile) * totals
        at = np.searchsorted(np.cumsum(weights[order]), wanted - 1e-9 * totals).clip(0, len(rates) - 1)
        return np.where(totals > 0, rates[order][at], self._rate(rates, weights))

    def _as_predictions(self, training: Data, values: Floats, layout: Layout, rows: Data) -> Predictions:
        """The baseline's predictions from a rate, or the classes' shares, for each entry of a layout."""
        if training.classes:
            shares = values.round(12).clip(0, 1)
            return Predictions(layout=layout, predicted=shares.argmax(axis=1)[None], proba=shares[None])
        effort = effort_in(rows, self.effort)
        return Predictions(
            layout=layout, predicted=values.T if effort is None else values.T * effort[layout.rows]
        )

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


@dataclass(frozen=True, kw_only=True)
class NullForecast(BaselineRule):
    """A forecast that takes no fitting: persistence or climatology."""

    name: str = "persistence"

    def alternatives(self) -> dict[str, BaselineRule]:
        return {name: replace(self, name=name) for name in NULLS}

    def as_in(self, validated: BaselineDict | None) -> BaselineRule:
        """The null model that was the better in validation."""
        return self.alternatives()[validated.get("model", self.name)] if validated else self

    def suited_to(self, metric: Metric, data: Data) -> BaselineRule:
        return self

    def as_model(self) -> Model:
        return Model(self.name, offset=self.effort)

    def is_candidate(self, candidate: Candidate) -> bool:
        source = candidate.source
        return source.built_in and source.estimator == self.name and not source.transform

    def describe(self, data: Data) -> str:
        if built_in(self.name).past_terms == (LAST,):
            return f"repeats the last {'rate' if self.effort else 'value'} (persistence)"
        mean = "class shares" if data.classes else "mean rate" if self.effort else "mean"
        season = " for the season" if data.past_terms and data.past_terms.seasonal else ""
        return f"predicts the {mean} so far{season} (climatology)"

    def predict(self, training: Data, rows: Data) -> Predictions:
        return self._forecast(training, rows, Layout.of([np.arange(len(rows))]))

    def cross_validate(self, data: Data, folds: Folds) -> Predictions:
        return self._forecast(data, data, folds.layout)

    def _forecast(self, training: Data, rows: Data, layout: Layout) -> Predictions:
        assert rows.ahead is not None
        values = getattr(rows.ahead.take(layout.rows), self.name)[:, None]
        if training.classes:
            values = np.hstack([1 - values, values])
        return self._as_predictions(training, values, layout, rows)


def _shares(data: Data) -> Floats:
    totals = np.bincount(data.y, data.weights, len(data.classes))
    return np.asarray(totals / totals.sum())
