"""The fits that are still owed, as tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Bools
from foldwise.running.dispatch import grouped
from foldwise.running.plans import Plan
from foldwise.running.tasks import Task, Unit, is_pairwise


class Backlog:
    """The tasks for the fits that are still owed, made as they are needed so that failures drop out."""

    def __init__(self, units: Sequence[Unit], owed: Bools, *, parallel: bool) -> None:
        self._owed, self.units = owed, units

        def shared(unit: Unit) -> Any:
            plan = unit.plans[0]
            if parallel and not plan.prefix:
                return id(unit)  # nothing to share, and small tasks spread more evenly
            return id(plan.prefix), plan.columns_key, not plan.prefix and is_pairwise(plan)

        self._groups = [(group, self._splits(group)) for group in grouped(units, shared)]

    def __len__(self) -> int:
        return sum(len(splits) for _, splits in self._groups)

    def __iter__(self) -> Iterator[Task]:
        for group, splits in self._groups:
            for split in splits.tolist():
                if units := [replace(unit, plans=own) for unit in group if (own := self._left(unit, split))]:
                    yield Task(units, split)

    def _splits(self, group: Sequence[Unit]) -> NDArray[Any]:
        return np.flatnonzero(self._owed[[plan.number for unit in group for plan in unit.plans]].any(axis=0))

    def _left(self, unit: Unit, split: int) -> list[Plan]:
        return [plan for plan in unit.plans if self._owed[plan.number, split]]
