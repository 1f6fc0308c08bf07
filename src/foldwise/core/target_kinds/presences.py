"""Presences and background: two classes, of which only the positive one was observed.

Background only describes what is available, and anyone can draw more of it. So it is no evidence, and no
score or output may depend on its amount.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats
from foldwise.core.errors import InputError, listing
from foldwise.core.target_kinds.kind import TargetKind


@dataclass(frozen=True, kw_only=True)
class Presences(TargetKind):
    """The kind of target that `presence_background=True` declares."""

    def observed(self, y: NDArray[Any], positive: int) -> Bools:
        return np.asarray(y == positive)

    def check_classes(self, classes: Sequence[object], target: str) -> None:
        if len(classes) != 2:
            has = f"holds {listing(classes)}" if classes else "is a quantity"
            raise InputError(
                f"Presences and background are two classes, but {target!r} {has}; mark one species' "
                "presences as 1 and its background as 0, or draw the background with draw_background= "
                "(--draw-background)."
            )

    def metric_refusal(self, metric: str) -> InputError:
        return InputError(
            f"The metric {metric!r} needs real absences, and these rows have background; "
            f"choose from {listing(self.only_metrics or ())}."
        )

    def output_columns(
        self, predicted: NDArray[Any], proba: Floats | None, classes: Sequence[object], positive: int
    ) -> dict[str, NDArray[Any]]:
        """The output columns by name, with the suitability first because a GIS opens a map's first band."""
        if proba is None:
            return {"predicted": predicted}
        return {self.class_score: proba[:, positive], "predicted": predicted}


PRESENCES = Presences(
    name="presences",
    default_metrics=("auc", "tss"),
    # No baseline, since a flat map helps nobody. The verdict still compares with one.
    default_models=("maxent", "forest", "gam", "logistic", "lightgbm", "boosting"),
    default_threshold="tss",  # it picks the same cut-off with background as with absences
    default_folds=5,  # an AUC within a fold needs several presences, and there are often few
    only_metrics=("auc", "boyce", "omission:10", "tss", "balanced_accuracy", "recall", "specificity"),
    all_observed=False,
    balances_classes=True,
    # Tuning on biased records has made such models worse on surveys (Valavi and others 2022).
    learns_blend=False,
    observation="presence",
    class_score="suitability",
)


def presences_metric_refusal(metric: str) -> InputError:
    """The error for a metric that only presences and background have, asked of another kind of target."""
    return InputError(
        f"The metric {metric!r} is for presences and background; declare them with "
        "presence_background=True (--presence-background), or choose another metric."
    )
