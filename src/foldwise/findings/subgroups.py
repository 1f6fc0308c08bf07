"""A sizeable subgroup in which the chosen model does worse than the baseline."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.findings.finding import Finding
from foldwise.metrics import Bins, Held, SumMetric, get_metric
from foldwise.selection.choice import Choice
from foldwise.selection.subgroups import Subgroups, baseline_predictions, units_within

_FEWEST_ROWS, _LEAST_SHARE = 20, 0.02
_WORSE = 1.2  # times the baseline's loss there, and the model's own elsewhere
_FALSE_ALARMS = 0.01  # over all the subgroups looked at
_MOST_NAMED = 3


def failed_subgroups(choice: Choice, asked: Sequence[Subgroups]) -> Iterator[Finding]:
    """The finding of subgroups where the model fails, in the columns asked for and every category."""
    data, folds, names = choice.held_out.data, choice.held_out.folds, [column.column for column in asked]
    # Not by the target: within the commonest class, nothing beats a baseline.
    columns = [column for column in asked if column.column != data.target]
    columns += [Subgroups.of_category(data, name) for name in data.levels if name not in names]
    if not columns or choice.candidate.ignores_predictors or not data.kind.all_observed:
        return
    metric = _loss_of_rows(choice)
    ours, theirs = (
        metric.sums(Held.of(data, predictions), Bins(predictions.layout.rows, len(data)))[:, 0]
        for predictions in (choice.predictions, baseline_predictions(choice, metric))
    )
    held_out = (ours[1] > 0) & (theirs[1] > 0)
    weights = np.where(held_out, ours[1], 0)
    # Per row, as if the baseline had been held out as often as the model.
    losses = np.where(held_out, [ours[0], theirs[0] * weights / np.where(held_out, theirs[1], 1)], 0)
    totals, fewest = losses.sum(axis=1), max(_FEWEST_ROWS, _LEAST_SHARE * held_out.sum())
    looked_at, suspects = 0, []
    for column in columns:
        count, weight, own, baseline = (
            np.bincount(column.of_row, terms) for terms in (held_out, weights, *losses)
        )
        looked_at += int(np.sum(count >= fewest))
        worse_than_elsewhere = own * (weights.sum() - weight) > _WORSE * (totals[0] - own) * weight
        poor = (count >= fewest) & (count < held_out.sum()) & (own > _WORSE * baseline) & worse_than_elsewhere
        suspects += [(column, code) for code in np.flatnonzero(poor)]
    failed: list[dict[str, Any]] = []
    for column, code in suspects:
        rows = np.flatnonzero(held_out & (column.of_row == code))
        units, unit = units_within(data, folds.units, folds.unit, rows)
        if unit != folds.unit and column.column not in names:
            continue  # a category of two or three sites may fail by their luck alone
        distinct, units = np.unique(units, return_inverse=True)
        if len(distinct) < 2:
            continue
        gaps, sizes = Bins(units, len(distinct)).sum(np.stack([np.subtract(*losses[:, rows]), weights[rows]]))
        if _chance(gaps, sizes) < _FALSE_ALARMS / looked_at:
            own, baseline = metric.value(np.array([losses[:, rows].sum(axis=1), [sizes.sum()] * 2])).tolist()
            where = {"column": column.column, "value": column.labels[code], "rows": len(rows)}
            failed.append({**where, "score": own, "baseline": baseline})
    if failed:
        yield _finding(sorted(failed, key=lambda subgroup: -subgroup["rows"]), metric, looked_at)


def _loss_of_rows(choice: Choice) -> SumMetric:
    """The choice's metric if it is a mean of the rows' losses, or its root; otherwise the usual one."""
    metric, data = choice.metric, choice.held_out.data
    if not (
        isinstance(metric, SumMetric) and metric.better == "lower" and (metric.per_row or metric.power == 2)
    ):
        usual = "rmse" if not data.classes else "error" if choice.predictions.proba is None else "brier"
        metric = get_metric(usual, data)
    assert isinstance(metric, SumMetric)
    return metric


def _chance(gaps: Floats, sizes: Floats) -> float:
    """A one-sided t-test that the mean gap is above 0, from each independent unit's sum and weight."""
    from scipy.special import stdtr

    count = len(gaps)
    error = np.sqrt(np.square(gaps - sizes * gaps.sum() / sizes.sum()).sum() * count / (count - 1))
    return float(stdtr(count - 1, -gaps.sum() / error)) if error else 0.0


def _finding(failed: list[dict[str, Any]], metric: SumMetric, looked_at: int) -> Finding:
    named = [
        f"{subgroup['column']} is {subgroup['value']!r} ({metric.title} {figure(subgroup['score'])} against "
        f"{figure(subgroup['baseline'])}, on {counted(subgroup['rows'], 'row')})"
        for subgroup in failed[:_MOST_NAMED]
    ]
    more = len(failed) - len(named)
    return Finding(
        "fails-a-subgroup",
        f"The model is clearly worse than the baseline where {'; where '.join(named)}"
        + (f"; and in {counted(more, 'more subgroup')}." if more else "."),
        "Don't rely on it there. Look for what sets those rows apart with `foldwise held-out` (or "
        "selection.predictions()), and add it as a predictor or model them separately.",
        {"metric": metric.name, "subgroups": failed, "looked_at": looked_at},
    )
