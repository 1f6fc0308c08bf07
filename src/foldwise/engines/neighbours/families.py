"""Candidates that can share a search."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.engines.neighbours.space import LARGEST, Space
from foldwise.engines.neighbours.ties import algorithm
from foldwise.engines.protocol import Batch, Problem

POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
OUT_OF_RANGE = "the values are too large or too small to square"


@dataclass(frozen=True, eq=False)
class Family:
    """Candidates with the same columns and distance, and so the same neighbours."""

    batch: Batch
    problem: Problem  # with those columns only
    power: int
    members: Ints  # positions in the batch
    ks: Ints
    by_distance: Bools

    def only(self, kept: Bools) -> "Family":
        return replace(self, members=self.members[kept], ks=self.ks[kept], by_distance=self.by_distance[kept])

    def uses_brute_force(self, n_train: int) -> bool:
        """Whether any member searches by brute force on this many training rows, or more."""
        n_columns, settings = self.problem.X.shape[1], self.batch.settings
        return any(
            algorithm(settings[member], n_train, n_columns) == "brute" for member in self.members.tolist()
        )

    def space(self) -> Space | None:
        """The space that the family's distances are measured in; None where squaring one could overflow."""
        X = self.problem.X
        if not X.size or max(X.max(), -X.min()) > LARGEST:
            return None
        space = Space.of(self.problem, self.power)
        return space if space.stretch.max() <= LARGEST else None


def power_of(settings: Mapping[str, Any]) -> int | None:
    """2 for Euclidean distance, 1 for Manhattan, and None for any other."""
    metric = settings["metric"]
    if settings["metric_params"] or not isinstance(metric, str):
        return None
    if metric == "minkowski":
        return int(settings["p"]) if settings["p"] in (1, 2) else None
    return POWERS.get(metric)


def families(batch: Batch, problem: Problem) -> Iterator[Family]:
    members_by_key: dict[tuple[Any, ...], list[int]] = {}
    for candidate, settings in enumerate(batch.settings):
        members_by_key.setdefault((batch.columns_key(candidate), power_of(settings)), []).append(candidate)
    for (columns, power), members in members_by_key.items():
        own = problem if columns is None else replace(problem, X=problem.X[:, list(columns)])
        ks = np.array([batch.settings[member]["n_neighbors"] for member in members], dtype=np.intp)
        by_distance = np.array([batch.settings[member]["weights"] == "distance" for member in members])
        yield Family(batch, own, power, np.array(members), ks, by_distance)
