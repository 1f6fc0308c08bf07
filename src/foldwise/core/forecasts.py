"""From a table's rows to the forecasts of them, which are what models are fitted to and scored on.

A row can be forecast from each of the `horizon` steps before it. Every such forecast becomes a row of its
own, with that row's target, predictors and roles, and an `Ahead` that gives its origin.
"""

from dataclasses import replace

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.series.ahead import Ahead
from foldwise.core.series.history import History, step_keys

# Forecasts of one row share their target, so past these numbers each row gets only some of the leads.
_MOST_FITTED, _MOST_SCORED = 24_000, 200_000
_MOST_ROWS = 100_000  # and past this, only some rows are fitted to


def as_forecasts(rows: Data) -> Data:
    """Forecasts of training rows from their own past. Without a horizon, the rows as they are."""
    if rows.question.horizon is None or rows.ahead is not None:
        return rows
    return _forecasts(rows, history_of(rows), most=_MOST_FITTED, most_rows=_MOST_ROWS)


def later_forecasts(rows: Data, history: History, first_origin: int) -> Data:
    """Forecasts of later rows, from each origin from `first_origin` on. The history includes the rows."""
    forecasts = _forecasts(rows, history, most=_MOST_SCORED, most_rows=len(rows))
    assert forecasts.ahead is not None
    return forecasts.take(np.flatnonzero(forecasts.ahead.origin >= first_origin))


def rows_behind(forecasts: Data) -> Data:
    """The rows that these are forecasts of, each once. Any other rows are returned as they are."""
    if forecasts.ahead is None:
        return forecasts
    return replace(forecasts.take(np.unique(forecasts.table_rows, return_index=True)[1]), ahead=None)


def series_and_steps(rows: Data) -> tuple[Ints, Ints]:
    """Each row's series, and the index of its step."""
    assert rows.time is not None and rows.question.step is not None
    series = np.zeros(len(rows), dtype=np.intp) if rows.groups is None else rows.groups
    return series, rows.question.step.index(rows.time)


def history_of(*tables: Data) -> History:
    """The rows as observations. Of two in one step the later table's counts, and no row without weight."""
    first = tables[0]
    assert first.question.step is not None and first.past_terms is not None
    series, index = np.hstack([series_and_steps(rows) for rows in tables])
    ones = [np.ones(len(rows)) for rows in tables]
    efforts = np.concatenate(
        [next(iter(rows.efforts.values()), one) for rows, one in zip(tables, ones, strict=True)]
    )
    weights = np.concatenate(
        [one if rows.weights is None else rows.weights for rows, one in zip(tables, ones, strict=True)]
    )
    values = np.concatenate([rows.y == 1 if rows.classes else rows.y for rows in tables]) / efforts
    kept = len(series) - 1 - np.unique(step_keys(series, index)[::-1], return_index=True)[1]
    kept = kept[weights[kept] > 0]
    return History(
        step=first.question.step,
        series=series[kept],
        index=index[kept],
        values=values[kept],
        efforts=efforts[kept],
        predictors={
            name: np.concatenate([rows.X[:, rows.features.index(name)] for rows in tables])[kept]
            for name in first.past_terms.predictors
            if name in first.features
        },
    )


def _forecasts(rows: Data, history: History, *, most: int, most_rows: int) -> Data:
    """The forecasts to make, in order of time. They depend on no value, nor on the order of the rows."""
    horizon, random = rows.question.horizon, np.random.default_rng(0)
    assert horizon is not None
    series, index = series_and_steps(rows)
    order = np.lexsort((series, index))
    if len(order) > most_rows:
        order = order[np.sort(random.choice(len(order), most_rows, replace=False))]
    per_row = min(max(most // len(order), 1), horizon)
    turns = random.random(len(order))[:, None] + np.arange(per_row)
    row, lead = np.repeat(order, per_row), 1 + (turns.ravel() * horizon / per_row).astype(np.intp)
    ahead = Ahead(history=history, series=series[row], index=index[row], lead=lead, row=row)
    ahead = ahead.take(np.flatnonzero((ahead.latest >= 0) & np.isin(ahead.origin, history.origins)))
    return replace(rows.with_columns().take(ahead.row), ahead=ahead)
