"""A table as series on a regular step: its checks, and what its models get of the past."""

from collections.abc import Collection
from dataclasses import replace
from math import isfinite

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.derived import PastTerms
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.core.series.steps import Step, find_step, repeated_rows
from foldwise.findings.series import apparent_series, changing_predictors, unknown_past
from foldwise.prediction.target_range import TargetRange
from foldwise.tables.options import option
from foldwise.tables.roles.declared import Roles
from foldwise.tables.roles.usable_rows import UsableRows
from foldwise.tables.training import TrainingRows
from foldwise.workflow.reading import TableWithRoles

_MOST_PREDICTORS = 12  # that get terms for their changes
_SHORTEST = 8  # steps of a typical series, for a horizon to be worth suggesting


def without_places(read: TableWithRoles) -> TableWithRoles:
    """A forecast is for the places that its series already name, so coordinates have no part in it."""
    roles = read.roles
    if roles.question.horizon is None:
        return read
    if read.rasters is not None:
        raise InputError(
            f"A forecast is of series, not of a map; leave out {option('rasters')} or {option('horizon')}."
        )
    if roles.coords is None:
        return read
    unused = [name for name in roles.coords if name not in (roles.features or ())]
    notes = [note for note in read.notes if not note.code.endswith("-adopted")]
    return replace(
        read,
        roles=replace(roles, coords=None, crs=None, drop=(*roles.drop, *unused)),
        notes=[*notes, Note("coords-unused", names=unused)] if unused else notes,
    )


def with_step(usable: UsableRows, roles: Roles) -> tuple[UsableRows, Roles]:
    """With a horizon, add the step that the times show to the rows and roles. No target's value is read."""
    data = usable.data
    if roles.question.horizon is None:
        return usable, roles
    assert data.time is not None
    if not data.kind.all_observed or len(data.classes) > 2:
        raise InputError(
            f"Forecasts are of a number or of two observed classes; make {data.target!r} one of those, or "
            f"leave out {option('horizon')}."
        )
    series = np.zeros(len(data), dtype=np.intp) if data.groups is None else data.groups
    step = find_step(data.time, series)
    if step is None:
        raise InputError(
            f"The times in {usable.by_role['time'].name!r} have no regular step, such as a year, a month or "
            "a day: few rows follow the last of their series by the same one. Make one row for each period, "
            f"such as its mean, or leave out {option('horizon')}."
        )
    if len(repeats := repeated_rows(step.index(data.time), series)):
        raise _several_in_a_step(usable, step, *repeats[0])
    question = replace(roles.question, step=step)
    return replace(usable, data=replace(data, question=question)), replace(roles, question=question)


def with_past_terms(rows: TrainingRows, keep: Collection[str]) -> TrainingRows:
    """With a horizon, training rows that can give models their past. Predictors in `keep` always stay."""
    data, question = rows.data, rows.data.question
    if question.horizon is None or question.step is None:
        return rows
    notes = [Note("series-step", step=question.step.name, cycles=[round(n) for n, _ in question.step.cycles])]
    if calendar := [name for name in _calendar_columns(data) if name not in keep]:
        notes.append(Note("calendar-left-out", names=calendar))
        data = data.keep([name for name in data.features if name not in calendar])
    if own_past := [name for name in unknown_past(data) if name not in keep]:
        notes.append(Note("own-past-left-out", names=own_past))
        data = data.keep([name for name in data.features if name not in own_past])
    limits = TargetRange() if data.classes else TargetRange.of(data)
    numbers = [name for name in changing_predictors(data) if name not in data.levels]
    past = PastTerms(
        values="classes" if data.classes else "counts" if limits.counts else "numbers",
        seasonal=bool(question.step.cycles),
        predictors=tuple(numbers[:_MOST_PREDICTORS]),
        least=float(data.y.min()),
        floor=limits.floor if isfinite(limits.floor) else None,
        ceiling=limits.ceiling if isfinite(limits.ceiling) else None,
    )
    data = replace(data, derivations=(*data.derivations, past))
    schema = replace(
        rows.schema, features=data.features, predictors=data.features, derivations=data.derivations
    )
    return TrainingRows(data, schema, (*rows.notes, *notes))


def check_test_follows(training: Data, test: Data | None) -> None:
    """Refuse test rows that a forecast's model would have seen past."""
    step = training.question.step
    if step is None or test is None:
        return
    assert training.time is not None
    if test.time is None or (test.groups is None) != (training.groups is None):
        raise InputError("A forecast's test rows need their time, and their series if it has several.")
    first, last = step.index(test.time).min(), step.index(training.time).max()
    if first <= last:
        raise InputError(
            f"A forecast's test rows must follow all of its training rows, but they start in "
            f"{step.label(first)} and those end in {step.label(last)}; test on the last period."
        )


def notes_on_horizon(data: Data, groups: str | None) -> list[Note]:
    """The note that regular series which were given no horizon could have one."""
    if data.time is None or data.question.horizon or len(data.classes) > 2 or not data.kind.all_observed:
        return []
    series, column = apparent_series(data)
    if np.median(np.unique(series, return_counts=True)[1]) < _SHORTEST:
        return []
    step = find_step(data.time, series)
    if step is None or len(repeated_rows(step.index(data.time), series)):
        return []
    return [Note("could-forecast", step=step.name, series=groups or column, declared=groups is not None)]


def _calendar_columns(data: Data) -> list[str]:
    """Predictors that only repeat the date, such as its year or month. The models have trend and season."""
    assert data.time is not None and data.question.step is not None
    if data.time.dtype.kind != "M":
        return []
    year, month, day = (data.time.astype(f"M8[{unit}]") for unit in "YMD")
    months = (month - year).astype(int)
    parts = [year.astype(int), day.astype(int)]
    if data.question.step.cycles:  # the date of a yearly visit is no mere repeat: it may be early or late
        parts += [months, months // 3, (day - year).astype(int), (day - month).astype(int)]

    def repeats_date(name: str, values: Floats) -> bool:
        if name not in data.levels:
            return any(np.ptp(part) > 0 and np.ptp(values - part) == 0 for part in parts)
        named_months = len(np.unique(np.column_stack([months, values]), axis=0))
        return np.ptp(months) > 0 and len(np.unique(year)) > 2 and named_months == len(np.unique(months))

    return [name for name, values in zip(data.features, data.X.T, strict=True) if repeats_date(name, values)]


def _several_in_a_step(usable: UsableRows, step: Step, first: int, second: int) -> InputError:
    data = usable.data
    assert data.time is not None
    one, other = sorted(usable.table.row_numbers[usable.kept[[first, second]]].tolist())
    remedy = "make them one row, such as their mean, or their total with its effort"
    differing = [name for name in data.levels if len(set(data.keep([name]).X[[first, second], 0])) > 1]
    if data.groups is None:
        column = apparent_series(data)[1]
        remedy = f"name the column that tells the series apart with {option('groups', column)}, or {remedy}"
    elif differing:
        remedy = (
            f"if {listing(differing, most=3)} tells them apart, add it to {option('groups')}; or {remedy}"
        )
    return InputError(
        f"A series has one row for each {step.name}, but rows {one} and {other} are both in that of "
        f"{step.label(step.index(data.time[[first]])[0])}; {remedy}."
    )
