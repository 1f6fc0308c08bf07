"""What an engine is given, and what it must do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions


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
    irregular: Sequence[int] = ()  # splits that it misstates, whose predictions will be replaced
    integers: bool = False  # whether the estimator itself would be given integers
    row_major: bool = True  # False if the scaler may get its rows column by column, as from a frame
    column_major: bool = False  # True if it surely does


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """Candidates that share one estimator class."""

    estimator: type[Any]
    settings: Sequence[Mapping[str, Any]]  # per candidate: every constructor argument, already validated
    columns: Sequence[Ints] | None = None  # per candidate: the columns of X that it uses; None for all


@dataclass(frozen=True)
class Handback:
    """One fit that an engine can't be sure of, and leaves to the real estimator."""

    candidate: int
    split: int
    reason: str
    needs_real_scaler: bool = False  # whether the engine could answer, given the split's rows ready scaled


class DeclinedError(Exception):
    """Why a quicker way can't be taken, as a clause."""


class Engine(ABC):
    """Solves for the predictions of refitting every candidate on every split, from the arrays."""

    name: str
    estimators: tuple[type[Any], ...]  # the exact classes that it takes; subclasses don't count
    densifies = False  # whether the estimator solves sparse rows as it does dense ones
    takes_missing = False  # whether X may hold NaN, as the estimator's may
    fills_gaps = False  # whether it takes a problem with `gaps`
    is_quick = True  # whether it fits a candidate for next to nothing

    @abstractmethod
    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        """Why it can't take this candidate, or None if it can. Called for every candidate, so cheap."""

    @abstractmethod
    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        """Fill `out.predicted`, and `out.proba` unless it is None; tell `advance` of each split finished."""

    def leave_p_out(self, batch: Batch, problem: Problem) -> Predictions:
        """What each row gets over every way to hold out p rows, without listing them."""
        raise DeclinedError("no closed form is known for it")


class SharedFitEngine(ABC):
    """Reads several candidates' predictions off one real fit, so it takes any input that they take."""

    name: str
    estimators: tuple[type[Any], ...]

    @abstractmethod
    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        """Equal for the candidates that can share a fit."""

    @abstractmethod
    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        """Why they can't after all, or None."""

    @abstractmethod
    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        """Which of them to fit."""

    def fit(self, fit: Callable[..., Any]) -> Any:
        """What `predict` is given. Calling `fit` makes the real fit, and passes on any arguments."""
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
        """A line for each of them, as `fitting.predict` would give."""
