"""What a fast engine is given, and what it must do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.folds import Folds
from foldwise.predictions import Predictions


@dataclass(frozen=True)
class Scaling:
    """A StandardScaler ahead of the estimator, to be learned from each split's training rows, unweighted."""

    centre: bool = True
    scale: bool = True


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    """Dense, finite rows and the splits to fit them on. A split may validate rows that it trains on."""

    X: Floats  # read-only, in any memory order
    y: NDArray[Any]  # float64 values, or positions in the sorted classes
    folds: Folds
    n_classes: int = 0  # 0 for regression; a training set may lack some
    weights: Floats | None = None  # the estimator's `sample_weight`
    scaling: Scaling | None = None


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


class Engine(Protocol):
    """Gives the predictions of refitting every candidate on every split, sooner."""

    @property
    def name(self) -> str: ...

    @property
    def estimators(self) -> tuple[type[Any], ...]:
        """The exact classes that it knows; subclasses don't count."""

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        """Why it can't take this candidate, or None if it can. Called for every candidate, so cheap."""

    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        """Fill `out.predicted`, and `out.proba` unless it is None; tell `advance` of each split finished."""
