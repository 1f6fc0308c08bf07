"""What the linear engines share in meeting the protocol: checks, families of candidates, bookkeeping."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.predictions import Predictions
from foldwise.engines.linear.waves import Wave
from foldwise.engines.protocol import Batch, Handback, Problem

Settings = Mapping[str, Any]
FAR = 5e-3  # from the optimum: in probability, or as a share of a mean or of the target's spread


def unsuited(settings: Settings, known: frozenset[str], problem: Problem, *, classifies: bool) -> str | None:
    """Why no linear engine can take a candidate, or None. `known` names all of its class's settings."""
    if settings.keys() != known:
        return f"it doesn't know the setting {min(settings.keys() ^ known)!r}"
    if classifies != (problem.n_classes > 0):
        return "the estimator doesn't suit the kind of target"
    if problem.weights is not None and not problem.weights.min() >= 0:
        return "some weights are negative"
    return None if problem.X.size else "there are no predictors"


def centres(problem: Problem) -> bool:
    return problem.scaling is not None and problem.scaling.centre


@dataclass(frozen=True, eq=False)
class LinearFamily:
    """Candidates that differ only in ways that one solve covers."""

    members: Ints  # positions in the batch
    settings: Sequence[Settings]
    columns: Ints

    def values_of(self, name: str, default: float = 0.0) -> Floats:
        """Each member's value of a numeric setting."""
        return np.array([settings.get(name, default) for settings in self.settings], dtype=np.float64)

    @property
    def repeats_a_column(self) -> bool:
        return len(set(self.columns.tolist())) < len(self.columns)

    @property
    def intercept(self) -> bool:
        return bool(self.settings[0]["fit_intercept"])


def families(batch: Batch, problem: Problem, *alike: str) -> list[LinearFamily]:
    """The batch's candidates in families that share their columns, intercept and the settings in `alike`."""
    members_by_key: dict[Hashable, list[int]] = {}
    for candidate, settings in enumerate(batch.settings):
        shared = (settings["fit_intercept"], *(repr(settings.get(name)) for name in alike))
        members_by_key.setdefault((batch.columns_key(candidate), *shared), []).append(candidate)
    return [
        LinearFamily(
            np.array(members),
            [batch.settings[member] for member in members],
            np.arange(problem.X.shape[1]) if batch.columns is None else batch.columns[members[0]],
        )
        for members in members_by_key.values()
    ]


def columns_of(X: Floats, columns: Ints) -> Floats:
    return X if np.array_equal(columns, np.arange(X.shape[1])) else X.take(columns, axis=1)


class Output:
    """Takes a run's predictions and the fits that it leaves, and reports its progress in whole splits."""

    def __init__(self, out: Predictions, n_candidates: int, advance: Callable[[int], None]) -> None:
        self.out = out
        self._n_candidates = n_candidates
        self._advance = advance
        self.handbacks: list[Handback] = []
        self._fits = 0

    def write(self, members: Ints, scores: Iterator[tuple[slice | Ints, Floats]]) -> None:
        for entries, values in scores:
            self.out.predicted[cells(members, entries)] = values

    def hand_back(self, wave: Wave, members: Ints, unsure: Bools, reason: str) -> None:
        """Leave to the real estimator the fits marked in `unsure`, which is (splits, members)."""
        self.handbacks += [
            Handback(int(members[member]), int(wave.splits[place]), reason)
            for place, member in np.argwhere(unsure)
        ]

    def finished(self, n_fits: int) -> None:
        told = self._fits // self._n_candidates
        self._fits += n_fits
        if more := self._fits // self._n_candidates - told:
            self._advance(more)


def cells(members: Ints, entries: slice | Ints) -> tuple[Ints, slice | Ints]:
    """The index of some candidates' predictions for some entries."""
    return (members if isinstance(entries, slice) else members[:, None], entries)
