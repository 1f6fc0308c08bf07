"""The held-out predictions of candidates on other sets of predictors than their own."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from foldwise import running
from foldwise.core.data import Data
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.engines.linear import additions
from foldwise.models import Candidate, estimators
from foldwise.models.candidate import expand

Features: TypeAlias = tuple[str, ...]


def on_features(points: Sequence[tuple[Candidate, Sequence[Features]]], data: Data) -> list[Candidate]:
    """Candidates of one model, each on each of its sets of predictors. They select nothing further."""
    first = points[0][0]
    grids = [
        {key: [value] for key, value in candidate.params.items()} | {"features": list(sets)}
        for candidate, sets in points
    ]
    model = replace(first.source, select=None)
    return list(expand(first.model, model, grids, data, first.config, first.scaling, first.terms))


def stacked(lines: Sequence[Predictions | None], layout: Layout) -> Predictions:
    """The lines of predictions as one block. None stands for a failed line, whose values mean nothing."""
    like = next((line for line in lines if line is not None), None)
    if like is None:
        return Predictions(layout=layout, predicted=np.zeros((len(lines), len(layout.rows))))
    arrays = [(like if line is None else line).arrays for line in lines]
    joined: dict[str, Any] = {name: np.concatenate([line[name] for line in arrays]) for name in like.arrays}
    return replace(like, **joined)


def lines_of(outcomes: Sequence[running.Outcome]) -> tuple[list[Predictions | None], dict[int, str]]:
    """Each candidate's predictions, and the reasons of those that failed."""
    lines: list[Predictions | None] = []
    failures = {}
    for outcome in outcomes:
        for at in range(len(outcome.predictions)):
            if at in outcome.failures:
                failures[len(lines)] = outcome.failures[at]
            lines.append(None if at in outcome.failures else outcome.predictions.take(slice(at, at + 1)))
    return lines, failures


@dataclass(frozen=True, eq=False)
class Trials:
    """Tries further predictors for candidates that differ only in their settings, on one set of folds."""

    first: Candidate
    data: Data
    folds: Folds
    settings: running.RunSettings

    def of(
        self, candidates: Sequence[Candidate], chosen: Features, further: Features
    ) -> list[tuple[Predictions, dict[int, str]]]:
        """For each candidate: a line for `chosen` with each of `further`, and the lines that failed."""
        if self.settings.fast and all(map(self._is_plain_ridge, candidates)) and self._ridge is not None:
            return [(self._by_updates(candidate, chosen, further), {}) for candidate in candidates]
        # The candidates of one set stand together, so that engines can share their fits.
        points = [(candidate, [(*chosen, name)]) for name in further for candidate in candidates]
        outcomes = running.cross_validate(
            on_features(points, self.data), self.data, self.folds, self.settings
        )
        lines, failures = lines_of(outcomes)
        count = len(candidates)
        return [
            (
                stacked(lines[position::count], self.folds.layout),
                {at // count: reason for at, reason in failures.items() if at % count == position},
            )
            for position in range(count)
        ]

    def _is_plain_ridge(self, candidate: Candidate) -> bool:
        alpha = candidate.params.get("alpha")
        return (
            estimators.is_sklearn(type(estimators.final_step(candidate.variant)[1]), "Ridge")
            and candidate.source.scale
            and all(grid.keys() <= {"alpha", "with", "features"} for grid in candidate.source.grids)
            and isinstance(alpha, int | float)
            and additions.LEAST_PENALTY * len(self.data) <= alpha < np.inf
        )

    @cached_property
    def _ridge(self) -> additions.RidgeAdditions | None:
        """The ridge engine for these folds; None if the table is too large or a fold has no weight."""
        table = self.first.table(self.data)
        levels = [len(labels) for labels in table.levels.values()]
        cells = (len(table.features) + sum(levels)) * max(len(table), len(self.folds.layout.rows))
        if cells > additions.MOST_CELLS or max(levels, default=0) > additions.MOST_LEVELS:
            return None
        y, weights = self.first.target(self.data)
        if weights is not None and not all(weights[train].any() for train, _ in self.folds):
            return None
        categories = table.positions(list(table.levels)).tolist()
        return additions.RidgeAdditions(table.X, y, weights, categories, self.folds)

    def _by_updates(self, candidate: Candidate, chosen: Features, further: Features) -> Predictions:
        assert self._ridge is not None
        position = {name: at for at, name in enumerate(candidate.columns)}
        predicted = self._ridge.predict(
            candidate.params["alpha"],
            [position[name] for name in (*chosen, *candidate.terms)],
            [position[name] for name in further],
        )
        predictions = Predictions(layout=self.folds.layout, predicted=predicted)
        candidate.restore(predictions, self.data)
        return predictions
