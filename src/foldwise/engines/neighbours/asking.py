"""The real estimator's answer for the few rows of a split where only its own tie-breaking can decide."""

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

from foldwise.arrays import Floats, Ints
from foldwise.engines.neighbours.space import fit_scaler, take_rows
from foldwise.engines.protocol import Problem

TREES = {"kd_tree": KDTree, "ball_tree": BallTree}


def algorithm(settings: Mapping[str, Any], n_train: int, n_columns: int) -> str:
    """The search that scikit-learn runs for Euclidean or Manhattan distance."""
    if settings["algorithm"] != "auto":
        return str(settings["algorithm"])
    return "brute" if n_columns > 15 or settings["n_neighbors"] >= n_train // 2 else "kd_tree"


class Referee:
    """One split as the estimator sees it, to the last bit, fitted once for all K."""

    def __init__(self, estimator: type[Any], problem: Problem, split: int, power: int) -> None:
        train, validation = problem.folds.train(split), problem.folds.validation(split)
        self._estimator, self._n_classes, self._power = estimator, problem.n_classes, power
        self._train, self._held_out = take_rows(problem.X, train), take_rows(problem.X, validation)
        self._y = problem.y[train]
        if problem.scaling is not None:
            scaler = fit_scaler(problem, train)
            self._train, self._held_out = scaler.transform(self._train), scaler.transform(self._held_out)
        self._fitted: dict[tuple[Any, ...], Any] = {}

    def ask(
        self, settings: Mapping[str, Any], places: Ints, *, proba: bool
    ) -> tuple[NDArray[Any], Floats | None]:
        """Predictions, and probabilities if wanted, for these positions among the held-out rows."""
        method = algorithm(settings, *self._train.shape)
        if method in TREES and settings["weights"] != "distance":
            return self._ask_tree(method, settings, places)
        key = (method, settings["leaf_size"], settings["weights"], settings["metric"], settings["p"])
        if key not in self._fitted:
            self._fitted[key] = self._estimator(**{**settings, "algorithm": method}).fit(self._train, self._y)
        model = self._fitted[key]
        model.n_neighbors = settings["n_neighbors"]
        chunk = get_config()["pairwise_dist_chunk_size"]
        sent, answers = places, np.arange(len(places))
        if method == "brute" and self._power == 2:
            sent, answers = same_seats(places, len(self._held_out), chunk)
        rows = self._held_out[sent]
        with self._same_threads(chunk) if method == "brute" else nullcontext():
            if not (proba and self._n_classes):
                return model.predict(rows)[answers], None
            shares = np.zeros((len(places), self._n_classes))
            shares[:, model.classes_] = model.predict_proba(rows)[answers]
            by_distance = settings["weights"] == "distance"  # then `predict` adds the votes in another order
            return model.predict(rows)[answers] if by_distance else shares.argmax(axis=1), shares

    def _ask_tree(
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

    def _same_threads(self, chunk: int) -> AbstractContextManager[Any]:
        """Keep brute force from dividing the training rows among threads, unless it would for the whole split.

        That changes which tied row wins, and it does so only when few rows are asked about.
        """
        n_held_out, n_train = len(self._held_out), len(self._train)
        if n_held_out > min(n_train, 4 * chunk):
            pools = _openmp()
            threads = min(
                [cpu_count(only_physical_cores=True), *(pool["num_threads"] for pool in pools.info())]
            )
            if n_held_out > min(n_train, 4 * chunk * threads):
                return pools.limit(limits=1)  # type: ignore[no-any-return]
        return nullcontext()


def same_seats(places: Ints, n_rows: int, chunk: int) -> tuple[Ints, Ints]:
    """The fewest whole chunks that give each wanted row the seat that it has among all `n_rows`.

    Brute force multiplies matrices a chunk of rows at a time, and how a row's products are rounded depends on
    its seat and on the chunk's size. Returns the rows to send, and where the wanted ones are among them.
    """
    whole = n_rows - n_rows % chunk
    in_whole = places < whole
    seats = places[in_whole] % chunk
    order = np.argsort(seats, kind="stable")
    turns = np.empty_like(seats)
    turns[order] = np.arange(len(seats)) - np.searchsorted(seats[order], seats[order])
    packed = chunk * (int(turns.max(initial=-1)) + 1)
    answers = places - whole + packed
    answers[in_whole] = turns * chunk + seats
    sent = np.zeros(packed if in_whole.all() else packed + n_rows - whole, dtype=np.intp)
    sent[answers] = places
    return sent, answers


@cache
def _openmp() -> Any:
    return ThreadpoolController().select(user_api="openmp")
