"""The chosen candidate's held-out score within each value of a column, beside the baseline's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.folds import Layout
from foldwise.core.limits import LISTED_SPLITS, SUBGROUPS
from foldwise.core.predictions import Predictions
from foldwise.inference import estimate_test
from foldwise.inference.bounds import FEWEST_UNITS
from foldwise.metrics import Metric, score
from foldwise.results.result import ScoresByDict, SubgroupDict, strict
from foldwise.selection.choice import Choice
from foldwise.splitters.independent_units import TIME_BLOCK, time_blocks
from foldwise.tables.cells.column import Column, label_text, whole

MISSING = "(missing)"
_FEW_VALUES, _RANGES = 20, 5


@dataclass(frozen=True, eq=False)
class Subgroups:
    column: str
    labels: tuple[str, ...]
    of_row: Ints  # per training row, a position in `labels`

    @classmethod
    def of(cls, column: Column, *, are_labels: bool = False) -> "Subgroups":
        """One for each value. Measurements, which hardly repeat, are cut into ranges of about equal size."""
        present = ~column.absent
        values, codes = np.unique(column.values[present], return_inverse=True)
        if column.kind == "text":
            labels = [column.levels[int(code)] for code in values]
        else:
            measured = len(values) > len(codes) * 0.6 or (column.kind == "number" and not whole(values))
            first = last = values
            if measured and len(values) > _FEW_VALUES and not are_labels:
                below = np.cumsum(counts := np.bincount(codes)) - counts
                _, starts, ranges = np.unique(
                    below * _RANGES // len(codes), return_index=True, return_inverse=True
                )
                first, last, codes = values[starts], values[np.append(starts[1:], 0) - 1], ranges[codes]
            ends = zip(_written(column, first), _written(column, last), strict=True)
            labels = [low if low == high else f"{low} to {high}" for low, high in ends]
        SUBGROUPS.check(len(labels), subject=f"Column {column.name!r}")
        of_row = np.full(len(present), len(labels))
        of_row[present] = codes
        if not present.all():
            labels.append(MISSING)
        return cls(column.name, tuple(labels), of_row)

    @classmethod
    def of_category(cls, data: Data, name: str) -> "Subgroups":
        labels, codes = data.levels[name], data.X[:, data.features.index(name)]
        return cls(name, (*labels, MISSING), np.nan_to_num(codes, nan=len(labels)).astype(np.intp))


def baseline_predictions(choice: Choice, metric: Metric) -> Predictions:
    """The baseline's held-out predictions. It knows no more of the subgroups than of any predictor."""
    data, folds = choice.held_out.data, choice.held_out.folds
    rule = choice.baseline.suited_to(metric, data)
    if folds.n_splits > LISTED_SPLITS or choice.predictions.mass is not None:
        return rule.predict(data, data)
    return rule.cross_validate(data, folds)


def scores_by(choice: Choice, subgroups: Subgroups, seed: int) -> ScoresByDict:
    """Subgroups that were never held out, or have no weight, are not listed."""
    data, folds, metric = choice.held_out.data.keep(()).with_columns(), choice.held_out.folds, choice.metric
    both = choice.predictions, baseline_predictions(choice, metric)
    entries = (_entries_of_each(subgroups, predictions.layout) for predictions in both)
    nulls = {name: rule.cross_validate(data, folds) for name, rule in choice.baseline.alternatives().items()}
    scored = []
    for label, ours, theirs in zip(subgroups.labels, *entries, strict=True):
        rows = np.unique(both[0].layout.rows[ours])
        if not (len(rows) if data.weights is None else data.weights[rows].any()):
            continue
        some, (units, unit) = data.take(rows), units_within(data, folds.units, folds.unit, rows)
        estimate = estimate_test(metric, some, within(both[0], ours, rows), units=units, unit=unit, seed=seed)
        scored.append(
            SubgroupDict(
                value=label,
                rows=len(rows),
                score=estimate.value,
                low=estimate.low,
                high=estimate.high,
                baseline=score(metric, some, within(both[1], theirs, rows), per_split=False).score[0],
                unit=unit,
                reason=estimate.reason,
            )
        )
        if nulls:
            scored[-1]["nulls"] = {
                name: score(metric, some, within(null, ours, rows), per_split=False).score[0]
                for name, null in nulls.items()
            }
    return strict(ScoresByDict(column=subgroups.column, metric=metric.name, subgroups=scored))


def units_within(data: Data, units: Ints | None, unit: str, rows: Ints) -> tuple[Ints, str]:
    """These rows' units. One site or year has too few, so its interval is for more rows of that same one."""
    if units is not None and len(np.unique(units[rows])) >= FEWEST_UNITS:
        return units[rows], unit
    if data.time is not None and len(np.unique(data.time[rows])) >= FEWEST_UNITS:
        return time_blocks(data.keep(()).with_columns().take(rows)), TIME_BLOCK
    if data.whole_groups is not None and len(np.unique(data.whole_groups[rows])) >= FEWEST_UNITS:
        return data.whole_groups[rows], "group"
    return np.arange(len(rows)), "row"


def _entries_of_each(subgroups: Subgroups, layout: Layout) -> list[Ints]:
    codes = subgroups.of_row[layout.rows]
    ends = np.cumsum(np.bincount(codes, minlength=len(subgroups.labels)))
    return np.split(np.argsort(codes, kind="stable"), ends[:-1])


def within(predictions: Predictions, entries: Ints, rows: Ints) -> Predictions:
    """These entries, pointing at positions in `rows`, and without the splits that have none of them."""
    layout = predictions.layout
    splits, sizes = np.unique(layout.split[entries], return_counts=True)
    repeat = np.unique(layout.repeat[splits], return_inverse=True)[1]
    own = Layout(np.searchsorted(rows, layout.rows[entries]), np.append(0, np.cumsum(sizes)), repeat)
    return predictions.at(entries, own)


def _written(column: Column, values: Any) -> list[str]:
    if column.kind == "date":
        return list(np.datetime_as_string(values, unit="auto").tolist())
    return [label_text(bool(value) if column.kind == "flag" else float(f"{value:.12g}")) for value in values]
