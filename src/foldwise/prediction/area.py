"""The area of applicability of a fitted model: the rows that its estimate speaks for."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.models import Candidate
from foldwise.prediction.combinations import FactorLevels, RandomGroups
from foldwise.prediction.extents import Categories, Efforts, Extent, Reach, extents, measure_reach
from foldwise.splitters import as_splitter, make_folds
from foldwise.splitters.within_groups import unvalidated_groups

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability

_FAR = 2  # times the area's reach; a few ordinary rows lie just outside, but hardly any so far


@dataclass(frozen=True)
class Area:
    """What it takes, with the training rows, to find the area of applicability again."""

    threshold: float | None  # of the dissimilarity index; None without predictors
    weights: dict[str, float] | None
    reach: Reach | None = None  # None in a study of format 1 or 2


@dataclass(frozen=True, eq=False)
class AreaCheck:
    """Compares new rows with a model's training rows. `FittedModel.area_check` is one."""

    candidate: Candidate
    training: Data
    area: Area | None  # None without predictors, in a study of format 1 or 2

    def outside(self, data: Data, index: Floats | None = None) -> Bools:
        """The rows outside the area. Their dissimilarity `index`, if known, saves a search."""
        outside = self.unknown_groups(data) | self.in_unvalidated_groups(data)
        if self._applicability is not None:
            area = self._applicability
            outside |= ~area.inside(data.X) if index is None else index > area.threshold
        for extent in self._extents:
            outside |= extent.outside(data, self._reach[extent.name])
        return outside

    def far_outside(self, data: Data) -> Bools:
        """The rows that lie over twice as far beyond the training rows as the area reaches.

        A new category is at no distance, and a rate holds for any effort, so neither counts.
        """
        far = np.zeros(len(data), dtype=bool)
        for extent in self._extents:
            if not isinstance(extent, Categories | Efforts | FactorLevels | RandomGroups):
                far |= extent.outside(data, self._reach[extent.name], _FAR)
        return far

    def novelty(self, data: Data) -> Floats:
        """How far each row is beyond the training range of any one input, in widths of it; 0 inside."""
        novelty = self.unknown_groups(data).astype(np.float64)
        for extent in self._extents:
            novelty = np.fmax(novelty, extent.novelty(data))
        return novelty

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

    def in_unvalidated_random_groups(self, data: Data) -> Bools:
        """For a mixed model: the rows in new groups if held-out rows were in known ones, or the reverse."""
        unvalidated = np.zeros(len(data), dtype=bool)
        for extent in self._extents:
            if isinstance(extent, RandomGroups):
                unvalidated |= extent.unvalidated(data, self._reach[extent.name])
        return unvalidated

    def new_factor_levels(self, data: Data) -> dict[str, Bools]:
        """For a formula: each factor of numbers and each interaction, with the rows that have a new level."""
        factors = [extent for extent in self._extents if isinstance(extent, FactorLevels)]
        return {":".join(factor.columns): factor.is_new(data) for factor in factors}

    def far_forecasts(self, data: Data) -> int:
        """The rows that lie further past the training rows than half of their span, if it reads the time."""
        known = self.training.time
        if known is None or data.time is None or "time" not in self.candidate.reads_to_predict:
            return 0
        return int(np.sum(data.time - known.max() > np.ptp(known) / 2))

    @cached_property
    def _extents(self) -> list[Extent]:
        return list(extents(self.candidate, self.training))

    @cached_property
    def _reach(self) -> Reach:
        if self.area is not None and self.area.reach is not None:
            return self.area.reach
        # The study kept no folds, so the default ones for its rows stand in.
        try:
            folds = make_folds(as_splitter(None), self.training, seed=0, fewer=True)
        except InputError:
            folds = Folds.from_labels(np.arange(len(self.training)) % 2, scheme="kfold")
        return measure_reach(self.candidate, self.training, folds)

    @cached_property
    def _applicability(self) -> "Applicability | None":
        from foldwise.geometry.applicability import find_applicability

        if self.area is None or self.area.threshold is None:
            return None
        return find_applicability(self.training, weights=self.area.weights, threshold=self.area.threshold)
