"""What `run` is given, and what it gives back."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.pipeline import make_pipeline

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.engines import REFIT
from foldwise.models.estimators import fitting, private_names

Progress = Callable[[str, int, int], None]  # what is running, fits done, fits in all
ALL_SPLITS = -1


@dataclass(frozen=True, eq=False)
class Work:
    """One estimator, its candidates' settings, and the rows and splits to try them on."""

    estimator: Any
    grid: Sequence[Mapping[str, Any]]  # per candidate, under scikit-learn's full keys
    X: Any  # an array, a CSR or CSC matrix or a frame
    y: NDArray[Any]  # as the estimator should see it
    classes: NDArray[Any] | None  # the labels in the order of the results; None for regression
    folds: Folds
    weights: Floats | None = None
    columns: Sequence[Ints] | None = None  # per candidate: positions in X
    proba: bool = True  # whether probabilities, or failing that decision values, are wanted
    decision: bool = False  # whether real fits should give decision values beside their probabilities
    name: str = ""  # for reports of progress
    roles: fitting.RoleValues = field(default_factory=dict)  # those that the candidates read
    transformed: bool = False  # whether predictions will be put on another scale before they are scored
    kept_splits: Collection[int] = ()  # those whose fitted estimators are wanted
    config: dict[str, Any] = field(default_factory=get_config)  # which other threads don't inherit

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @cached_property
    def class_positions(self) -> Ints:
        assert self.classes is not None
        return fitting.positions(self.y, self.classes)

    def roles_of(self, rows: Ints) -> fitting.RoleValues:
        return {role: values[rows] for role, values in self.roles.items()}


def take(X: Any, positions: Ints | None, *, axis: int = 0) -> Any:
    """A copy of some rows or columns, in the same kind of container; `X` itself for None."""
    if positions is None:
        return X
    if isinstance(X, np.ndarray):
        return np.asarray(X[:, positions] if axis else X[positions])
    return private_names.take(X, positions, axis=axis)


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
    on_threads: bool = False  # whether the models are known to be safe on threads, and to gain from them

    def __post_init__(self) -> None:
        object.__setattr__(self, "progress", checked_progress(self.progress))


def checked_progress(progress: Progress | bool | None) -> Progress | None:
    """The function that is told of progress; None, for quiet, also where False was given."""
    if progress is None or progress is False:
        return None
    if not callable(progress):
        raise InputError("Progress is reported to a function, such as print; give one, or False for none.")
    return progress


@dataclass(frozen=True, eq=False)
class SplitFit:
    """One candidate as it was fitted for one split."""

    transformers: Sequence[Any]
    final: Callable[[], Any]  # gives the last step, or None where an engine can't

    def pipeline(self) -> Any:
        """The fitted steps as one estimator, or None."""
        final = self.final()
        return None if final is None else make_pipeline(*self.transformers, final)


@dataclass(frozen=True, eq=False)
class Fits:
    """What some candidates predicted for one split, or for ALL_SPLITS, or why they failed."""

    candidates: Sequence[int]  # in increasing order
    split: int
    predictions: Predictions | None = None
    failure: str | None = None
    engine: str = REFIT
    declined: str | None = None
    warnings: Sequence[tuple[str, str]] = ()  # category and message
    fitted: Sequence[SplitFit] = ()  # for each candidate, if the split is kept and had a real fit

    @property
    def arrays(self) -> dict[str, NDArray[Any]]:
        return {} if self.predictions is None else self.predictions.arrays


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
    single_precision: frozenset[int] = frozenset()  # the candidates whose probabilities were float32
    fitted: Mapping[tuple[int, int], SplitFit] = field(default_factory=dict)  # by candidate and kept split
