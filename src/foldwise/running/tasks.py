"""Divides the fits that are still owed into tasks, each on one split."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools
from foldwise.running.plans import Plan, batch_of, grouped

TASKS_PER_WORKER = 4


@dataclass(frozen=True, eq=False)
class SplitTask:
    """Candidates with the same columns and preprocessing, on one split."""

    batches: Sequence[Sequence[Plan]]  # each is one run of an engine, or one real fit
    split: int


class Tasks:
    """The tasks for the fits that are still owed, made as they are needed so that failures drop out."""

    def __init__(self, plans: Sequence[Plan], owed: Bools, n_rows: int, *, workers: int) -> None:
        self._owed = owed
        self.plans = plans
        self._groups: list[tuple[list[list[Plan]], NDArray[Any]]] = []
        for alike in grouped(sorted(plans, key=lambda plan: plan.number), _input_of):
            batches = list(_batches(alike, n_rows))
            parts = 1
            if workers > 1:
                # Preprocessing is repeated only where there are too few splits to keep the workers busy.
                needed = ceil(TASKS_PER_WORKER * workers / owed.shape[1])
                parts = min(len(batches), needed) if alike[0].preprocessing else len(batches)
            for part in (batches[start::parts] for start in range(parts)):
                numbers = [plan.number for batch in part for plan in batch]
                self._groups.append((part, np.flatnonzero(owed[numbers].any(axis=0))))

    def __len__(self) -> int:
        return sum(len(splits) for _, splits in self._groups)

    def __iter__(self) -> Iterator[SplitTask]:
        for batches, splits in self._groups:
            for split in splits.tolist():
                left = ([plan for plan in batch if self._owed[plan.number, split]] for batch in batches)
                if owed := [batch for batch in left if batch]:
                    yield SplitTask(owed, split)


def _input_of(plan: Plan) -> Hashable:
    """A key that is equal for candidates whose final estimators are given the same rows."""
    return id(plan.preprocessing), plan.columns_key, not plan.preprocessing and plan.is_pairwise


def _batches(plans: Sequence[Plan], n_rows: int) -> Iterator[list[Plan]]:
    """Divide the plans into runs of an engine, and single real fits."""
    for alike in grouped(plans, _batch_key):
        engine = alike[0].engine
        if engine is None:
            yield alike
        elif len(alike) < engine.smallest_batch:
            yield from ([plan.refitted(None)] for plan in alike)
        elif reason := engine.declines_batch(batch_of(alike), n_rows):
            yield from ([plan.refitted(reason)] for plan in alike)
        else:
            yield alike


def _batch_key(plan: Plan) -> object:
    """A key that is equal for the plans that one run of an engine can take. A plan without one is alone."""
    if plan.engine is None:
        return plan.number
    return plan.final.kind, plan.engine.shared(plan.final.kind, plan.settings)
