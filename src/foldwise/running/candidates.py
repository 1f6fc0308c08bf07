"""Runs candidates on a table: gives each its columns and target, and collects what it predicts."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import running
from foldwise.arrays import Floats
from foldwise.data import Data
from foldwise.errors import InputError
from foldwise.folds import Folds
from foldwise.models import Candidate, final_step
from foldwise.models.target import effort_of, fitted_target, restore
from foldwise.predictions import Predictions
from foldwise.running import Outcome, RunSettings, Work
from foldwise.running.pieces import diverting_warnings, hearing, reason_of
from foldwise.running.workers import Workers
from foldwise.tables import Framing

Progress = Callable[[str, int, int], None]  # what is running, fits done, fits in all


@dataclass(frozen=True, eq=False, kw_only=True)
class Runner:
    """How fits are run. Only the seed can change a result."""

    settings: RunSettings
    framing: Framing
    progress: Progress | None = None

    def held_out(self, candidates: Sequence[Candidate], data: Data, folds: Folds) -> list[Outcome]:
        """Held-out predictions, in one Outcome for each run of candidates that can share a batch."""
        batches = groupby(
            candidates, lambda each: (each.model, id(each.estimator), each.by_name and each.features)
        )
        return [self._run(list(batch), data, folds) for _, batch in batches]

    def fit(self, candidate: Candidate, data: Data) -> "Fitted":
        y, weights = _target(candidate, data)
        X = self.inputs(candidate, data, data.keep(candidate.features).X)
        kind, cells = type(final_step(candidate.estimator)[1]), len(data) * len(candidate.features)
        with _guarded(candidate, "be fitted to these rows"), Workers.of(self.settings).growing(kind, cells):
            estimator = running.fit(
                candidate.estimator, dict(candidate.settings), X, y, weights, self.settings.seed
            )
        return Fitted(candidate, estimator, data.with_columns().take(np.arange(0)), self)

    def inputs(self, candidate: Candidate, data: Data, X: Floats) -> Any:
        """Rows of the candidate's predictors, in the form that its estimator takes."""
        return self.framing.restore(X, candidate.features, data.levels) if candidate.by_name else X

    def quiet(self) -> "Runner":
        """For the many small runs of a follow-up analysis: no progress of their own, and nothing stored."""
        return replace(self, settings=replace(self.settings, cache=None), progress=None)

    def _run(self, batch: list[Candidate], data: Data, folds: Folds) -> Outcome:
        first = batch[0]
        varied = any(each.features != first.features for each in batch)
        y, weights = _target(first, data)
        work = Work(
            estimator=first.estimator,
            grid=[dict(each.settings) for each in batch],
            X=data.X if varied else self.inputs(first, data, data.keep(first.features).X),
            y=y,
            classes=_classes(first, data),
            folds=folds,
            weights=weights,
            columns=[data.positions(each.features) for each in batch] if varied else None,
        )
        settings, report = self.settings, self.progress
        if report is not None:
            settings = replace(settings, progress=lambda done, total: report(first.model, done, total))
        outcome = running.run(work, settings)
        predictions, effort = outcome.predictions, effort_of(first.source, data)
        restore(
            first.source, predictions.predicted, None if effort is None else effort[predictions.layout.rows]
        )
        return outcome


@dataclass(frozen=True, eq=False)
class Fitted:
    """A candidate after fitting."""

    candidate: Candidate
    estimator: Any
    coding: Data  # no rows: the predictors, levels and classes of those that it was fitted to
    runner: Runner

    def predict(self, X: Floats, effort: Floats | None = None) -> Predictions:
        """Predictions for rows with all of `coding.features`; without `effort`, per unit of it."""
        candidate, coding = self.candidate, self.coding
        if candidate.features != coding.features:
            X = X[:, coding.positions(candidate.features)]
        rows = self.runner.inputs(candidate, coding, X)
        with _guarded(candidate, "predict these rows"):
            predictions = running.predict(self.estimator, rows, _classes(candidate, coding))
        restore(candidate.source, predictions.predicted, effort)
        return predictions

    def predict_rows(self, data: Data) -> Predictions:
        return self.predict(data.X, effort_of(self.candidate.source, data))


@contextmanager
def _guarded(candidate: Candidate, action: str) -> Iterator[None]:
    """An estimator's failure is a message, and its warnings were reported with the folds' fits."""
    try:
        with diverting_warnings, hearing():
            yield
    except (ValueError, TypeError, ArithmeticError) as error:
        raise InputError(
            f"{candidate.name} can't {action}, so mend them or the model; it stopped with: {reason_of(error)}"
        ) from error


def _classes(candidate: Candidate, data: Data) -> NDArray[Any] | None:
    """Users' estimators see the labels, which their settings may name; built-in ones see positions."""
    if not data.classes:
        return None
    return np.arange(len(data.classes)) if candidate.source.built_in else np.array(data.classes)


def _target(candidate: Candidate, data: Data) -> tuple[NDArray[Any], Floats | None]:
    y, weights = fitted_target(candidate.source, data)
    classes = _classes(candidate, data)
    return y if classes is None else classes[y], weights
