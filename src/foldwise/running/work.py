"""What `run` is given, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from numpy.typing import NDArray

from foldwise.arrays import Floats, Ints
from foldwise.folds import Folds
from foldwise.predictions import Predictions

Progress = Callable[[str, int, int], None]  # what is running, fits done, fits in all


@dataclass(frozen=True, eq=False)
class Work:
    """One estimator, its candidates' settings, and the rows and splits to try them on."""

    estimator: Any
    grid: Sequence[Mapping[str, Any]]  # per candidate, under scikit-learn's full keys
    X: Any  # an array, a sparse matrix or a frame
    y: NDArray[Any]  # as the estimator should see it
    classes: NDArray[Any] | None  # sorted labels; None for regression
    folds: Folds
    weights: Floats | None = None
    columns: Sequence[Ints] | None = None  # per candidate: positions in X
    proba: bool = True  # whether probabilities, or failing that decision values, are wanted
    decision: bool = False  # whether real fits should give decision values beside their probabilities
    name: str = ""  # for reports of progress


class Cache(Protocol):
    """Keeps finished fits between runs. A key stands for one candidate on one table and its folds."""

    def load(self, key: str) -> Iterable[tuple[int, bytes]]:
        """Every intact (split, record) that was saved under the key."""

    def save(self, records: Sequence[tuple[str, int, bytes]]) -> None:
        """Keep each (key, split, record), whole or not at all."""


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """How to run the fits. Only the seed can change a result."""

    n_jobs: int | None = 1  # as in joblib: -1 is every core, and None is its configured number
    scheduler: str | None = None  # the address of a Dask scheduler
    seed: int | None = 0  # for estimators left unseeded; None leaves them so
    cache: Cache | None = None
    progress: Progress | None = None
    fast: bool = True  # False refits everything


@dataclass(frozen=True)
class Notice:
    """A warning that fitting or predicting raised, however many times."""

    category: str  # as in "ConvergenceWarning"
    message: str
    candidates: tuple[int, ...]


@dataclass(frozen=True, eq=False, kw_only=True)
class Outcome:
    """Held-out predictions, and how they came about."""

    predictions: Predictions  # those of a candidate that failed mean nothing
    engines: tuple[str, ...]
    declined: tuple[str | None, ...]  # why a faster engine left the candidate, or some splits, to refitting
    failures: Mapping[int, str] = field(default_factory=dict)
    weighted: bool = False  # whether there were weights and every fit took them
    warnings: tuple[Notice, ...] = ()
