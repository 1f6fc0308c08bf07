"""The engine for KNeighborsClassifier and KNeighborsRegressor."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from foldwise.arrays import Ints
from foldwise.engines.neighbours.asking import Referee, algorithm
from foldwise.engines.neighbours.search import Lists, Search, grouped
from foldwise.engines.neighbours.space import LARGEST, Space
from foldwise.engines.neighbours.votes import tally
from foldwise.engines.protocol import Batch, Handback, Problem
from foldwise.predictions import Predictions

KNOWN = frozenset(
    {"algorithm", "leaf_size", "metric", "metric_params", "n_jobs", "n_neighbors", "p", "weights"}
)
POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}


class NeighboursEngine:
    """One search at the largest K gives every smaller K; the real estimator settles the ties."""

    name = "knn"
    estimators = (KNeighborsClassifier, KNeighborsRegressor)

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], problem: Problem) -> str | None:
        if settings.keys() != KNOWN:
            return f"it doesn't know the setting {min(settings.keys() ^ KNOWN)!r}"
        if settings["n_neighbors"] is None:
            return "n_neighbors is not set"
        if callable(settings["weights"]):
            return "the weights are a function"
        if _power(settings) is None:
            return "the distance is neither plain Euclidean nor Manhattan"
        if (estimator is KNeighborsClassifier) != (problem.n_classes > 0):
            return "the estimator doesn't suit the kind of target"
        if problem.weights is not None and not (problem.scaling and problem.scaling.weighted):
            return "the estimator takes no sample weights"
        return None

    def run(
        self, batch: Batch, problem: Problem, out: Predictions, advance: Callable[[int], None]
    ) -> Sequence[Handback]:
        handbacks: list[Handback] = []
        families = list(_families(batch, problem))
        n_splits, searched, told = problem.folds.layout.n_splits, 0, 0
        for family in families:
            for finished in _predict(family, out, handbacks):
                searched += finished
                advance(searched // len(families) - told)
                told = searched // len(families)
        if told < n_splits:
            advance(n_splits - told)
        return handbacks


@dataclass(frozen=True, eq=False)
class Family:
    """Candidates with the same columns and distance, and so the same neighbours."""

    batch: Batch
    problem: Problem  # with those columns only
    power: int
    members: Ints  # positions in the batch
    ks: Ints
    by_distance: np.ndarray

    def by_products(self, n_train: int) -> bool:
        n_columns = self.problem.X.shape[1]
        return any(
            algorithm(self.batch.settings[each], n_train, n_columns) == "brute" for each in self.members
        )


def _power(settings: Mapping[str, Any]) -> int | None:
    metric = settings["metric"]
    if settings["metric_params"] or not isinstance(metric, str):
        return None
    if metric == "minkowski":
        return int(settings["p"]) if settings["p"] in (1, 2) else None
    return POWERS.get(metric)


def _families(batch: Batch, problem: Problem) -> Iterator[Family]:
    found: dict[tuple[Any, ...], list[int]] = {}
    for candidate, settings in enumerate(batch.settings):
        columns = None if batch.columns is None else tuple(batch.columns[candidate].tolist())
        found.setdefault((columns, _power(settings)), []).append(candidate)
    for (columns, power), members in found.items():
        own = problem if columns is None else replace(problem, X=problem.X[:, list(columns)])
        ks = np.array([batch.settings[each]["n_neighbors"] for each in members], dtype=np.intp)
        by_distance = np.array([batch.settings[each]["weights"] == "distance" for each in members])
        yield Family(batch, own, power, np.array(members), ks, by_distance)


def _space(family: Family) -> Space | None:
    """None where squaring a distance could overflow."""
    X = family.problem.X
    if not X.size or max(X.max(), -X.min()) > LARGEST:
        return None
    space = Space.of(family.problem, family.power)
    return space if space.stretch.max() <= LARGEST else None


def _predict(family: Family, out: Predictions, handbacks: list[Handback]) -> Iterator[int]:
    """Fill in one family's predictions, and yield the number of splits that each wave finishes."""
    folds = family.problem.folds
    sizes, space = folds.train_sizes, _space(family)
    reason = (
        "K is above the number of training rows" if space else "the values are too large or small to square"
    )
    for member, split in np.argwhere((family.ks[:, None] > sizes) | (space is None)).tolist():
        handbacks.append(Handback(int(family.members[member]), split, reason))
    feasible = family.ks <= sizes.max()
    if space is None or not feasible.any():
        return
    family = replace(
        family,
        members=family.members[feasible],
        ks=family.ks[feasible],
        by_distance=family.by_distance[feasible],
    )
    by_products = family.by_products(int(sizes.min()))
    search = Search(space, folds, int(family.ks.max()))
    for wave in search.waves():
        doubts = [
            doubt
            for lists in search.lists(wave)
            if len(lists.entries)
            for doubt in _fill(family, space, lists, out, by_products=by_products)
        ]
        if doubts:
            _settle(family, *np.hstack(doubts), out)
        yield len(wave)


def _fill(
    family: Family, space: Space, lists: Lists, out: Predictions, *, by_products: bool
) -> Iterator[Ints]:
    """Write what the lists predict, and yield the candidates and entries where that is in doubt."""
    problem, entries = family.problem, lists.entries
    splits = problem.folds.layout.split[entries]
    rounding = space.rounding(problem.folds.layout.rows[entries], splits, by_products=by_products)
    targets = problem.y.take(lists.rows)
    for by_distance in set(family.by_distance.tolist()):
        alike = family.by_distance == by_distance
        members, ks = family.members[alike], family.ks[alike]
        result = tally(
            targets,
            lists.distances,
            rounding,
            ks,
            n_classes=problem.n_classes,
            by_distance=by_distance,
            proba=out.proba is not None,
        )
        cells = (members[:, None], entries)
        out.predicted[cells] = result.predicted
        if out.proba is not None and result.proba is not None:
            for label, shares in enumerate(result.proba):
                out.proba[:, :, label][cells] = shares
        if result.doubted.any():
            lines, columns = np.nonzero(result.doubted & (ks[:, None] <= problem.folds.train_sizes[splits]))
            yield np.array([members[lines], entries[columns]])


def _settle(family: Family, candidates: Ints, entries: Ints, out: Predictions) -> None:
    layout = family.problem.folds.layout
    for split, in_split in grouped(layout.split[entries]):
        referee = Referee(family.batch.estimator, family.problem, split, family.power)
        for candidate, own in grouped(candidates[in_split]):
            asked = entries[in_split[own]]
            settings, places = family.batch.settings[candidate], asked - layout.offsets[split]
            out.predicted[candidate, asked], shares = referee.ask(
                settings, places, proba=out.proba is not None
            )
            if out.proba is not None:
                out.proba[candidate, asked] = shares
