"""The real estimator's answer for the few rows of a split where only its own tie-breaking can decide.

Brute force multiplies matrices a chunk of rows at a time. How a row's products are rounded, and so which of
two equally distant neighbours wins, can depend on its position in its chunk and on how threads share the
work. So the few rows are given the positions and threads that they would have among all the held-out rows.
"""

import os
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.neighbors import BallTree, KDTree
from threadpoolctl import ThreadpoolController

from foldwise.core.arrays import Floats, Ints
from foldwise.engines.neighbours.space import Order, RealPreprocessing
from foldwise.engines.protocol import Problem
from foldwise.models.estimators.fitting import aligned

TREES = {"kd_tree": KDTree, "ball_tree": BallTree}


def algorithm(settings: Mapping[str, Any], n_train: int, n_columns: int) -> str:
    """The search that scikit-learn runs for Euclidean or Manhattan distance."""
    if settings["algorithm"] != "auto":
        return str(settings["algorithm"])
    return "brute" if n_columns > 15 or settings["n_neighbors"] >= n_train // 2 else "kd_tree"


def scaler_orders(problem: Problem) -> tuple[Order, ...]:
    """The memory orders in which the real scaler may be given the training rows.

    The order changes the last bits of its sums, and so how ties fall.
    """
    if problem.column_major:
        return ("F",)
    unchanged = problem.scaling is None and problem.gaps is None
    return ("C",) if unchanged or problem.row_major or problem.X.shape[1] == 1 else ("C", "F")


class TieBreaker:
    """One split as the estimator sees it, to the last bit, fitted once for all K."""

    def __init__(self, estimator: type[Any], problem: Problem, split: int, power: int, order: Order) -> None:
        train, validation = problem.folds.train(split), problem.folds.validation(split)
        self._estimator = estimator
        self._n_classes = problem.n_classes
        self._power = power
        rows = RealPreprocessing(problem, train, order).transform(np.concatenate([train, validation]))
        self._train, self._held_out = rows[: len(train)], rows[len(train) :]
        self._y = problem.y[train]
        self._fitted: dict[tuple[Any, ...], Any] = {}

    def predict(
        self, settings: Mapping[str, Any], places: Ints, *, proba: bool
    ) -> tuple[NDArray[Any], Floats | None]:
        """Predictions, and probabilities if wanted, for these positions among the held-out rows."""
        method = algorithm(settings, *self._train.shape)
        if method in TREES and settings["weights"] != "distance":
            return self._by_tree(method, settings, places)
        key = (method, settings["leaf_size"], settings["weights"], settings["metric"])
        if key not in self._fitted:
            self._fitted[key] = self._estimator(**{**settings, "algorithm": method}).fit(self._train, self._y)
        model = self._fitted[key]
        model.n_neighbors = settings["n_neighbors"]
        sent, answers = places, np.arange(len(places))
        if method == "brute" and self._power == 2:
            sent, answers = same_positions(places, len(self._held_out))
        rows = self._held_out[sent]
        shares = None
        with same_threads(len(self._held_out), len(self._train)) if method == "brute" else nullcontext():
            if proba:
                shares = aligned(model.predict_proba(rows)[answers], model.classes_, self._n_classes)
            # `predict` adds weighted votes in another order, which can decide a tied vote.
            if shares is None or settings["weights"] == "distance":
                return model.predict(rows)[answers], shares
        return shares.argmax(axis=1), shares

    def _by_tree(
        self, method: str, settings: Mapping[str, Any], places: Ints
    ) -> tuple[NDArray[Any], Floats | None]:
        """The estimator's own tree, without the checks around it, which cost more than the search."""
        k, key = settings["n_neighbors"], (method, settings["leaf_size"])
        if key not in self._fitted:
            metric = "euclidean" if self._power == 2 else "manhattan"
            self._fitted[key] = TREES[method](self._train, settings["leaf_size"], metric=metric)
        targets = self._y[self._fitted[key].query(self._held_out[places], k, return_distance=False)]
        if not self._n_classes:
            return targets.mean(axis=1), None
        cells = targets + self._n_classes * np.arange(len(places))[:, None]
        votes = np.bincount(cells.ravel(), minlength=len(places) * self._n_classes).reshape(len(places), -1)
        return votes.argmax(axis=1), votes / k


def same_threads(n_held_out: int, n_train: int) -> AbstractContextManager[Any]:
    """Keep the training rows from being divided among threads, unless they would be for the whole split."""
    few = 4 * _chunk()
    if n_held_out > min(n_train, few):
        pools = _pools().select(user_api="openmp")
        threads = min((pool["num_threads"] for pool in pools.info()), default=1)
        if not os.environ.get("OMP_NUM_THREADS"):
            threads = min(threads, cpu_count(only_physical_cores=True))
        if n_held_out > min(n_train, few * threads):
            limited: AbstractContextManager[Any] = pools.limit(limits=1)
            return limited
    return nullcontext()


def same_positions(places: Ints, n_rows: int) -> tuple[Ints, Ints]:
    """The fewest chunks that keep each wanted row's position in its own, and where those rows are in them."""
    chunk = _chunk()
    whole = n_rows - n_rows % chunk
    in_whole = places < whole
    slots = places[in_whole] % chunk
    order = np.argsort(slots, kind="stable")
    turns = np.empty_like(slots)
    turns[order] = np.arange(len(slots)) - np.searchsorted(slots[order], slots[order])
    packed = chunk * (int(turns.max(initial=-1)) + 1)
    answers = places - whole + packed
    answers[in_whole] = turns * chunk + slots
    sent = np.zeros(packed if in_whole.all() else packed + n_rows - whole, dtype=np.intp)
    sent[answers] = places
    return sent, answers


def _chunk() -> int:
    return int(get_config()["pairwise_dist_chunk_size"])


@cache
def _pools() -> Any:
    return ThreadpoolController()
