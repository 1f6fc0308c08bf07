"""What an engine is given, and what it must do.

There are two kinds. An `Engine` solves from the arrays, and a `SharedFitEngine` reads several candidates off
one real fit. `run_split` runs either on a single split; only an `Engine` can also take all splits at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.models.estimators.thread_pools import threads_for


@dataclass(frozen=True)
class Scaling:
    """A StandardScaler ahead of the estimator, to be learned from each split's training rows, unweighted."""

    centre: bool = True
    scale: bool = True
    columns: int | None = None  # how many of the first columns it takes, if not all


@dataclass(frozen=True, eq=False)
class Gaps:
    """Missing numbers, which each split fills with its training rows' mean, ahead of any scaler."""

    missing: Bools  # (rows, columns); X holds the table's mean there
    moves: Floats  # (splits, columns): from that to the split's mean; small beside the column's spread


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """Dense, finite rows and the splits to fit them on. A split may validate rows that it trains on."""

    X: Floats  # read-only, in any memory order
    y: NDArray[Any]  # float64 values, or positions in the sorted classes
    folds: Folds
    n_classes: int = 0  # 0 for regression; a training set may lack some
    weights: Floats | None = None  # the estimator's `sample_weight`
    scaling: Scaling | None = None
    gaps: Gaps | None = None  # with these, or with a scaling of some columns, candidates use every column
    irregular: Sequence[int] = ()  # splits that need their own preprocessing, and so are run again
    integers: bool = False  # whether the estimator itself would be given integers
    row_major: bool = True  # False if the scaler may get its rows column by column, as from a frame
    column_major: bool = False  # True if it surely does


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """Candidates that share one estimator class."""

    estimator: type[Any]
    settings: Sequence[Mapping[str, Any]]  # per candidate: every constructor argument, already validated
    columns: Sequence[Ints] | None = None  # per candidate: the columns of X that it uses; None for all

    def columns_key(self, candidate: int) -> tuple[int, ...] | None:
        """The columns that a candidate uses, in a form that can be hashed; None for all."""
        return None if self.columns is None else tuple(self.columns[candidate].tolist())


@dataclass(frozen=True)
class Handback:
    """One fit that an engine can't be sure of, and leaves to the real estimator."""

    candidate: int
    split: int
    reason: str
    needs_real_scaler: bool = False  # whether the engine could answer once the real scaler has run


class DeclinedError(Exception):
    """Raised where a quicker way can't be taken. Its message is the reason, as a clause."""


class SplitRows(Protocol):
    """One split's preprocessed rows, and what is wanted of a batch's candidates on them."""

    classes: NDArray[Any] | None  # the labels in the order of the results; None for regression
    proba: bool  # whether probabilities are wanted
    decision: bool  # whether a real fit should also give decision values

    def as_problem(self, *, densify: bool) -> Problem:
        """The training rows followed by the held-out rows, as dense arrays. May raise `DeclinedError`."""

    def fit(self, candidate: int, /, **fit_arguments: Any) -> Any:
        """Fit the real estimator of the candidate at this position in the batch, and return it."""

    def held_out(self) -> Any:
        """The held-out rows, in the form that the real estimator takes."""


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitAnswer:
    """What an engine made of a batch on one split."""

    predictions: Predictions | None = None  # for the candidates that are not in `to_refit`, in order
    to_refit: Mapping[int, str] = field(default_factory=dict)  # the reasons, by position in the batch
    error: Exception | None = None  # from a real fit on which the whole batch depended
    # For each candidate that has predictions, a way to its fitted estimator, which may give None.
    fitted: Sequence[Callable[[], Any]] = ()


class BaseEngine(ABC):
    """What both kinds of engine do: say which candidates go together, and run them on one split."""

    name: str
    estimators: tuple[type[Any], ...]  # the exact classes that it takes; subclasses don't count
    smallest_batch = 1  # fewer candidates than this are refitted, since the engine would gain nothing

    @abstractmethod
    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        """A key that is equal for the candidates that can be in one batch."""

    @abstractmethod
    def declines_batch(self, batch: Batch, n_rows: int) -> str | None:
        """Why the batch must be refitted on every split of a table with this many rows, or None."""

    @abstractmethod
    def run_split(self, batch: Batch, rows: SplitRows) -> SplitAnswer:
        """Predict the split's held-out rows for each candidate, or leave the candidate to be refitted."""


class Engine(BaseEngine):
    """Solves for the predictions of refitting every candidate on every split, from the arrays."""

    densifies = False  # whether the estimator solves sparse rows as it does dense ones
    takes_missing = False  # whether X may hold NaN, as the estimator's may
    fills_gaps = False  # whether it takes a problem with `gaps`
    is_quick = True  # whether it fits a candidate for next to nothing

    @abstractmethod
    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        """Why the engine can't take this candidate, or None.

        It is asked of every candidate, so must be cheap.
        """

    @abstractmethod
    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        """Fill `out.predicted`, and `out.proba` unless it is None; tell `advance` of each split finished."""

    def leave_p_out(self, batch: Batch, problem: Problem) -> Predictions:
        """Each row's predictions over every way to hold out p rows, without listing the splits."""
        raise DeclinedError("no closed form is known for it")

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        return None  # `run` takes any mixture of settings

    def declines_batch(self, batch: Batch, n_rows: int) -> str | None:
        return None  # `declines` judges each candidate, once there is a problem to judge it on

    def accept(
        self, batch: Batch, problem: Problem, classes: NDArray[Any] | None
    ) -> tuple[Batch, dict[int, str]]:
        """The candidates to give to `run`, and the reason for declining each other one, by its position."""
        accepted: dict[int, Mapping[str, Any]] = {}
        declined: dict[int, str] = {}
        for candidate, settings in enumerate(batch.settings):
            numbered = _with_numbered_classes(settings, classes)
            if numbered is None:
                declined[candidate] = "class_weight names a class that the target doesn't have"
            elif reason := self.declines(batch.estimator, numbered, problem):
                declined[candidate] = reason
            else:
                accepted[candidate] = numbered
        columns = None if batch.columns is None else [batch.columns[candidate] for candidate in accepted]
        return Batch(estimator=batch.estimator, settings=list(accepted.values()), columns=columns), declined

    def run_split(self, batch: Batch, rows: SplitRows) -> SplitAnswer:
        candidates = range(len(batch.settings))
        try:
            problem = rows.as_problem(densify=self.densifies)
        except DeclinedError as error:
            return SplitAnswer(to_refit=dict.fromkeys(candidates, str(error)))
        accepted_batch, to_refit = self.accept(batch, problem, rows.classes)
        accepted = [candidate for candidate in candidates if candidate not in to_refit]
        if not accepted:
            return SplitAnswer(to_refit=to_refit)
        out = _blank_predictions(problem, len(accepted), proba=rows.proba)
        for handback in self.run(accepted_batch, problem, out, lambda splits: None):
            to_refit[accepted[handback.candidate]] = handback.reason
        answered = np.flatnonzero([candidate not in to_refit for candidate in accepted])
        if len(answered) == 0:
            return SplitAnswer(to_refit=to_refit)
        if len(answered) < len(accepted):
            out = out.take(answered)
        return SplitAnswer(predictions=out, to_refit=to_refit)


class SharedFitEngine(BaseEngine):
    """Reads several candidates' predictions off one real fit, so it takes any input that they take."""

    smallest_batch = 2

    @abstractmethod
    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        """Why the candidates with this one's `shared` key can't share a fit after all, or None."""

    @abstractmethod
    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        """The position of the candidate whose fit serves all of these."""

    def fit(self, fit: Callable[..., Any]) -> Any:
        """Make the shared fit, for `predict`. Calling `fit` fits the real estimator, with any arguments."""
        return fit()

    @abstractmethod
    def predict(
        self,
        fitted: Any,
        X: Any,
        settings: Sequence[Mapping[str, Any]],
        classes: NDArray[Any] | None,
        *,
        proba: bool,
        decision: bool,
    ) -> Predictions:
        """Each candidate's predictions for `X`, as `fitting.predict` would give them from its own fit."""

    def own_fit(self, fitted: Any, settings: Mapping[str, Any]) -> Any:
        """An estimator that predicts as this candidate's own fit would, from the shared fit; or None."""
        return None

    def declines_batch(self, batch: Batch, n_rows: int) -> str | None:
        return self.declines(batch.estimator, batch.settings[0], n_rows)

    def run_split(self, batch: Batch, rows: SplitRows) -> SplitAnswer:
        candidate = self.to_fit(batch.estimator, batch.settings)
        try:
            fitted = self.fit(partial(rows.fit, candidate))
            X = rows.held_out()
            with threads_for(fitted, X):
                predictions = self.predict(
                    fitted, X, batch.settings, rows.classes, proba=rows.proba, decision=rows.decision
                )
        except Exception as error:  # a real estimator may raise anything
            return SplitAnswer(error=error)
        own_fits = [partial(self.own_fit, fitted, settings) for settings in batch.settings]
        return SplitAnswer(predictions=predictions, fitted=own_fits)


def _with_numbered_classes(
    settings: Mapping[str, Any], classes: NDArray[Any] | None
) -> Mapping[str, Any] | None:
    """Key any class weights by position, as engines know classes. None if a label is not a class."""
    weights = settings.get("class_weight")
    if not isinstance(weights, dict) or classes is None:
        return settings
    positions = {label: position for position, label in enumerate(classes.tolist())}
    if not weights.keys() <= positions.keys():
        return None
    return {**settings, "class_weight": {positions[label]: weight for label, weight in weights.items()}}


def _blank_predictions(problem: Problem, n_candidates: int, *, proba: bool) -> Predictions:
    layout = problem.folds.layout
    shape = (n_candidates, len(layout.rows))
    if not problem.n_classes:
        return Predictions(layout=layout, predicted=np.zeros(shape))
    shares = np.zeros((*shape, problem.n_classes)) if proba else None
    return Predictions(layout=layout, predicted=np.zeros(shape, dtype=np.intp), proba=shares)
