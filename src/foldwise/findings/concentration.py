"""A few rows that carry most of the loss."""

from collections.abc import Callable, Iterator

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.errors import counted
from foldwise.core.rounding import share
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.metrics import Bins, Held, SumMetric

_MOST_ROWS, _ONE_IN = 5, 50


def concentrated_loss(model: ValidatedModel, describe: Callable[[Ints], list[str]]) -> Iterator[Finding]:
    """The finding that a few rows carry half of the loss. `describe` names rows as the user knows them."""
    metric, rows = model.metric, model.data.table_rows[model.held_out.layout.rows]
    if not isinstance(metric, SumMetric) or metric.better == "zero" or np.isfinite(metric.bounds).all():
        return
    losses = metric.sums(Held.of(model.data, model.held_out), Bins(rows, int(rows.max()) + 1))[0, 0]
    worst = np.argsort(-losses)[: min(len(np.unique(rows)) // _ONE_IN, _MOST_ROWS)]
    carried = np.cumsum(losses[worst])
    perfect = not model.data.classes and losses.sum() <= 1e-12 * len(rows) * model.data.y.var()
    if perfect or not len(worst) or not carried[-1] > losses.sum() / 2:
        return
    count = int(np.searchsorted(carried, losses.sum() / 2, side="right")) + 1
    names, part = describe(worst[:count]), float(carried[count - 1] / losses.sum())
    yield Finding(
        "few-rows-carry-the-loss",
        f"{share(part)} of the loss behind the {metric.title} comes from {counted(count, 'row')} "
        f"({', '.join(names)}), so new data may hold worse ones than even the interval allows for.",
        "Check those rows for mistakes, but don't drop true values. If typical errors matter most, choose by "
        + ("the Brier score." if model.data.classes else "MAE."),
        {"rows": names, "share": part},
    )
