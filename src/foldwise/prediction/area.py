"""The area of applicability of a fitted model: the rows that its estimate speaks for."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.models import Candidate
from foldwise.splitters.within_groups import unvalidated_groups

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability


@dataclass(frozen=True)
class Area:
    """What it takes, with the training rows, to find the area of applicability again."""

    threshold: float
    weights: dict[str, float] | None


@dataclass(frozen=True, eq=False)
class AreaCheck:
    """Compares new rows with a model's training rows. `FittedModel.area_check` is one."""

    candidate: Candidate
    training: Data
    area: Area | None  # None without predictors

    def outside(self, data: Data, index: Floats | None = None) -> Bools:
        """The rows outside the area. Their dissimilarity `index`, if known, saves a search."""
        outside = self.unknown_groups(data) | self.in_unvalidated_groups(data)
        X = self.candidate.table(data).X
        if self._applicability is not None:
            area = self._applicability
            outside |= ~area.inside(data.X) if index is None else index > area.threshold
        # No training row lacked its time or place.
        outside |= np.isnan(X[:, len(self.training.features) :]).any(axis=1)
        low, high = self._wild_values
        return np.asarray(outside | (np.less(X, low) | np.greater(X, high)).any(axis=1))

    def dissimilarity(self, data: Data) -> Floats | None:
        """Each row's dissimilarity index; None for a model without predictors."""
        return None if self._applicability is None else self._applicability.index(data.X)

    def unknown_groups(self, data: Data) -> Bools:
        """For a model of the same groups: the rows that name another group, or leave theirs blank."""
        term = self.training.group_term
        if term is None or data.groups is None:
            return np.zeros(len(data), dtype=bool)
        return np.asarray(data.groups >= len(term.labels))

    def in_unvalidated_groups(self, data: Data) -> Bools:
        """For a model of the same groups: the rows of a group that had no row to hold out."""
        if data.groups is None:
            return np.zeros(len(data), dtype=bool)
        return np.isin(data.groups, unvalidated_groups(self.training))

    def far_forecasts(self, data: Data) -> int:
        """The rows that lie further past the training rows than half of their span, if it reads the time."""
        known = self.training.time
        if known is None or data.time is None or "time" not in self.candidate.reads_to_predict:
            return 0
        return int(np.sum(data.time - known.max() > np.ptp(known) / 2))

    @cached_property
    def _wild_values(self) -> tuple[Floats, Floats]:
        """Each predictor's training range, extended by its width.

        An unimportant predictor has no weight in the area of applicability, yet can sway a prediction.
        """
        training = self.candidate.table(self.training)
        low, high = np.fmin.reduce(training.X), np.fmax.reduce(training.X)
        categories = np.array([name in training.levels for name in training.features], dtype=bool)
        margin = np.where(categories | (low == high), np.inf, high - low)
        return low - margin, high + margin

    @cached_property
    def _applicability(self) -> "Applicability | None":
        from foldwise.geometry.applicability import find_applicability

        if self.area is None:
            return None
        return find_applicability(self.training, weights=self.area.weights, threshold=self.area.threshold)
