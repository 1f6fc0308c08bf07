"""The chosen candidate against the geographic null: nearness to a training presence (Hijmans 2012)."""

from dataclasses import replace

import numpy as np

from foldwise.core.predictions import Predictions
from foldwise.geometry.points import Points
from foldwise.inference import Estimate
from foldwise.metrics import get_metric, score
from foldwise.selection.choice import Choice
from foldwise.selection.comparison import BaselineComparison, versus_rivals


def against_geographic_null(
    choice: Choice, points: Points, seed: int, estimate: Estimate
) -> BaselineComparison | None:
    """The choice's gain in AUC over the geographic null, on the same folds; None where it has no AUC."""
    data, folds = choice.held_out.data, choice.held_out.folds
    auc = get_metric("auc", data)
    if score(auc, data, choice.predictions, per_split=False).reason:
        return None
    present = data.y == data.positive
    distances = [points.nearest(points.take(rows), train[present[train]]) for train, rows in folds]
    far = np.minimum(np.concatenate(distances), points.width)
    null = Predictions(
        layout=folds.layout,
        predicted=np.zeros((1, len(far)), dtype=np.intp),
        decision=np.column_stack([far, -far] if data.positive else [-far, far])[None],
    )
    rule = f"ranks rows by nearness to a training row of class {str(data.classes[data.positive])!r}"
    # A buffer puts each held-out presence further from the others than its background is.
    chance = (
        f"{rule}, or at random where that does better",
        replace(null, decision=np.zeros((1, len(far), 2))),
    )
    return versus_rivals(
        choice, auc, [(rule, null), chance], name="the geographic null", seed=seed, estimate=estimate
    )
