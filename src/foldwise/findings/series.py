"""Predictors that a forecast could not have known."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import listing
from foldwise.core.series.copied_past import copied_past
from foldwise.core.series.steps import find_step
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.results.result import UntestedResult

_MOST_LABELS = 5  # columns that are tried as the series


def own_past(model: ValidatedModel) -> Iterator[Finding]:
    """The finding that a predictor is the target's own past. A horizon leaves those out unless named."""
    rows = model.rows
    if model.is_baseline or not (copies := unknown_past(rows)):
        return
    them = "it" if len(copies) == 1 else "them"
    remedy = f"Leave {them} out with --drop."
    if not rows.question.horizon:
        remedy += (
            " Then say how many steps to look ahead with --horizon, which gives models each series' past."
        )
    yield Finding(
        "own-past",
        f"{listing(copies)} {'is' if len(copies) == 1 else 'are'} made from earlier values of "
        f"{rows.target!r}. The score is then for predicting each row once those are known, and forecasts "
        "from further back will be worse.",
        remedy,
        {"predictors": list(copies), "steps_back": list(copies.values())},
    )


def known_ahead(result: UntestedResult) -> Iterator[Finding]:
    """A forecast is scored with its predictors' true values, which a measurement won't have in time."""
    if names := result["forecast"]["known_ahead"] if "forecast" in result else []:
        them = "it" if len(names) == 1 else "them"
        yield Finding(
            "predictors-known-ahead",
            f"The score takes {listing(names)} as known ahead, for each time that is forecast.",
            f"If you won't know {them} by then, as with the weather, leave {them} out with --drop.",
            {"predictors": names},
        )


def unknown_past(rows: Data) -> dict[str, int]:
    """The predictors made from targets that would not yet be known, and how many steps back those lie."""
    if rows.time is None or len(rows.classes) > 2 or not rows.features:
        return {}
    series = apparent_series(rows)[0]
    step = rows.question.step or find_step(rows.time, series)
    index = step.index(rows.time) if step else np.unique(rows.time, return_inverse=True)[1]
    copies = copied_past(rows.X, rows.y, series, index)
    return {rows.features[at]: lag for at, lag in copies.items() if lag < (rows.question.horizon or np.inf)}


def changing_predictors(data: Data) -> list[str]:
    """The predictors that take more than one value within some series."""
    series = np.zeros(len(data), dtype=np.intp) if data.groups is None else data.groups
    order = np.argsort(series, kind="stable")
    X, starts = data.X[order], np.unique(series[order], return_index=True)[1]
    changes = (np.fmin.reduceat(X, starts) < np.fmax.reduceat(X, starts)).any(axis=0)
    return [data.features[column] for column in np.flatnonzero(changes)]


def apparent_series(data: Data) -> tuple[Ints, str | None]:
    """Each row's series: its group, or else its label in a predictor that leaves no time twice in one.

    Also return that predictor's name.
    """
    assert data.time is not None
    if data.groups is not None:
        return data.groups, None
    times, date = np.unique(data.time, return_inverse=True)
    for name in list(data.levels)[:_MOST_LABELS] if len(times) < len(data) else ():
        label = np.unique(data.keep([name]).X[:, 0], return_inverse=True)[1]
        if len(np.unique(label * len(times) + date)) == len(data):
            return label, name
    return np.zeros(len(data), dtype=np.intp), None
