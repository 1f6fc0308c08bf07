"""The fits that are still owed, as tasks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Bools
from foldwise.running.dispatch import grouped
from foldwise.running.plans import Plan
from foldwise.running.tasks import Task, Unit, is_pairwise

TASKS_PER_WORKER = 4


def _input_of(unit: Unit) -> Any:
    """Equal for units whose final estimators are given the same rows."""
    plan = unit.plans[0]
    return id(plan.prefix), plan.columns_key, not plan.prefix and is_pairwise(plan)


class Backlog:
    """The tasks for the fits that are still owed, made as they are needed so that failures drop out."""

    def __init__(self, units: Sequence[Unit], owed: Bools, *, workers: int) -> None:
        self._owed, self.units = owed, units
        self._groups: list[tuple[list[Unit], NDArray[Any]]] = []
        for group in grouped(units, _input_of):
            parts = 1
            if workers > 1:
                # Preprocessing is repeated only where there are too few splits to keep the workers busy.
                needed = ceil(TASKS_PER_WORKER * workers / owed.shape[1])
                parts = min(len(group), needed) if group[0].plans[0].prefix else len(group)
            self._groups += [(part, self._splits(part)) for part in (group[i::parts] for i in range(parts))]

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
