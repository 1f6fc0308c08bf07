"""What a kind of target decides, and the two kinds whose every row was observed: numbers and classes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.core.errors import InputError, unknown


@dataclass(frozen=True, kw_only=True)
class TargetKind:
    """The defaults and output names that follow from what is predicted. `Data.kind` gives it."""

    name: str
    default_metrics: tuple[str, ...]  # the choice goes by the first that every candidate can give
    default_models: tuple[str, ...]  # built-in models, each of which then says whether it suits the table
    default_threshold: str | None = None  # the metric that a threshold is tuned for by default
    default_folds: int = 10
    only_metrics: tuple[str, ...] | None = None  # None if every metric of its task has a meaning
    all_observed: bool = True  # whether every row is an observation, with an error of its own
    balances_classes: bool = False  # whether built-in models give both classes the same weight
    learns_blend: bool = True  # or else every model has the same weight in the blend
    observation: str = "row"  # the word for one observation
    class_score: str = "probability"  # what a model gives each class

    def observed(self, y: NDArray[Any], positive: int) -> Bools:
        """Which rows are observations. Only those count as evidence, in folds, means and intervals."""
        return np.ones(len(y), dtype=bool)

    def check_classes(self, classes: Sequence[object], target: str) -> None:
        """Refuse a target whose classes can't be of this kind."""

    def metric_refusal(self, metric: str) -> InputError:
        """The error for a metric that is not among `only_metrics`."""
        return unknown("metric", metric, self.only_metrics or ())

    def output_columns(
        self, predicted: NDArray[Any], proba: Floats | None, classes: Sequence[object], positive: int
    ) -> dict[str, NDArray[Any]]:
        """Predictions under the names that users see, in the order of a table's columns or a map's bands."""
        columns = {"predicted": predicted}
        if proba is not None:  # a class that only test rows have gets no column
            for label, values in zip(classes, proba.T, strict=False):
                columns[f"probability_{label}"] = values
        return columns


NUMBER = TargetKind(
    name="number",
    default_metrics=("rmse", "mse"),
    default_models=(
        "baseline",
        "ridge",
        "poisson",
        "pls",
        "gam",
        "kernel",
        "knn",
        "extratrees",
        "lightgbm",
        "boosting",
        "kriging",
    ),
)
CLASSES = TargetKind(
    name="classes",
    default_metrics=("brier", "error"),
    default_models=(
        "baseline",
        "logistic",
        "pls",
        "gam",
        "kernel",
        "knn",
        "forest",
        "extratrees",
        "lightgbm",
        "boosting",
    ),
)
