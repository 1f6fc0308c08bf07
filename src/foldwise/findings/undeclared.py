"""Groups, time or coordinates that were not declared, and that inflate the score on the folds in use.

Refitting confirms it, and is done only where a cheap screen finds that validation rows have similar targets
to their neighbours, in some column, among the training rows.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.rounding import figure
from foldwise.findings.columns import ScreenedColumn, axis_names, columns_to_screen
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.pairs import RowPairs, SampledTarget, sample
from foldwise.findings.splits import MergedSplit, crossed_folds, merged_splits
from foldwise.splitters.groups import numbered, straddling
from foldwise.tables.training import take

_SCREENED_ROWS = 5_000
_REFITTED_ROWS = 2_000
_FOLDS = 4
_TRIED = 3  # columns of each kind
_FEWEST_GROUPS = 8
_FEWEST_COARSER_GROUPS = 5
_FEWEST_UNNAMED_LABELS = 20
_INFLATION = 1.15  # how much further from perfect the score must get


# The selected candidate's score on other rows and folds, using those of its predictors that the Data still
# has; NaN where it can't be fitted.
Rescore: TypeAlias = Callable[[Data, Folds], float]


@dataclass(frozen=True, eq=False)
class _Suspects:
    model: ValidatedModel
    columns: list[ScreenedColumn]
    splits: list[MergedSplit]
    rescore: Rescore


def refit_for_undeclared_structure(model: ValidatedModel, rescore: Rescore) -> list[Finding]:
    """The first kind that refitting confirms: fields are also close together, and one remedy mends both."""
    if model.metric.better == "zero" or model.is_baseline or model.data.ahead is not None:
        return []
    data = model.data
    if not data.kind.all_observed and data.coords is not None:  # only observations have a group or a time
        return []
    suspects = _Suspects(model, columns_to_screen(data), merged_splits(model.folds, model.random()), rescore)
    kinds = [_groups]
    if data.time is None:
        kinds.append(_time)
    if data.coords is None:
        kinds.append(_coords)
    return list(islice(chain.from_iterable(kind(suspects) for kind in kinds), 1))


def _groups(suspects: _Suspects) -> Iterator[Finding]:
    model, data = suspects.model, suspects.model.data
    screened = sample(len(data), _SCREENED_ROWS, model.random())
    target, labels, similarity = SampledTarget.of(data, screened), np.empty(len(data)), {}
    evident = set()  # the columns that are labels by their names or their effects
    for column in suspects.columns:
        labels[screened] = values = column.numbers(screened)
        coarser = data.groups is not None and column.named_like_groups
        fewest = _FEWEST_COARSER_GROUPS if coarser else _FEWEST_GROUPS
        if (values % 1 > 0).any() or column.like_time or len(np.unique(values)) < fewest:
            continue
        pairs = _neighbours(suspects, labels, screened)
        pairs = pairs.where(pairs.agree(labels))
        if _often_divided(suspects.splits[0].take(screened), values) and _similar(
            data, target, pairs, labels
        ):
            similarity[column] = target.similarity(pairs)
            if column.named_like_groups or _order_is_idle(column, labels, screened, target):
                evident.add(column)
    for column in sorted(similarity, key=lambda suspect: (suspect not in evident, -similarity[suspect]))[
        :_TRIED
    ]:
        name, group = column.name, np.unique(column.numbers(), return_inverse=True)[1]
        rows = _whole_groups(group, model.random())
        some = take(data, rows)
        if column not in evident:
            # A month or a soil type is a fair predictor. It marks groups if other predictors identify it.
            some = some.keep([feature for feature in data.features if feature != name])
            if not _predictors_identify_groups(some, group[rows], suspects.splits[0].take(rows)):
                continue
        if scores := _scores_if_inflated(suspects, some, rows, group[rows]):
            yield _finding(model, "groups", [name], f"Rows with the same {name!r}", "whole groups", scores)


def _time(suspects: _Suspects) -> Iterator[Finding]:
    model, data = suspects.model, suspects.model.data
    for column in [suspect for suspect in suspects.columns if suspect.like_time][:_TRIED]:
        name, time = column.name, column.numbers()
        rows = sample(np.flatnonzero(np.isfinite(time)), _REFITTED_ROWS, model.random())
        if len(np.unique(time[rows])) < _FEWEST_GROUPS:
            continue
        if _similar(data, SampledTarget.of(data, rows), _neighbours(suspects, time, rows), time) and (
            scores := _scores_if_inflated(
                suspects, take(data, rows), rows, _quantile_bins(time[rows], _FOLDS)
            )
        ):
            yield _finding(model, "time", [name], f"Rows close in {name!r}", "whole periods", scores)


def _coords(suspects: _Suspects) -> Iterator[Finding]:
    model, data = suspects.model, suspects.model.data
    quantities = {column.name: column for column in suspects.columns if column.quantity}
    for x, y in islice(axis_names(list(quantities)), _TRIED):
        points = np.column_stack([quantities[name].numbers() for name in (x, y)])
        rows = sample(np.flatnonzero(np.isfinite(points).all(axis=1)), _REFITTED_ROWS, model.random())
        if len(rows) < 30 or not points[rows].std(axis=0).all():
            continue
        across, up = (_quantile_bins(axis, _FOLDS) for axis in points[rows].T)
        if (across == up).mean() > 0.9:  # two sizes of one object, not a map
            continue
        if _similar(
            data, SampledTarget.of(data, rows), _neighbours(suspects, points, rows), points[:, 0]
        ) and (scores := _scores_if_inflated(suspects, take(data, rows), rows, across * _FOLDS + up)):
            yield _finding(model, "coords", [x, y], f"Rows close in {x!r} and {y!r}", "whole areas", scores)


def _finding(
    model: ValidatedModel,
    role: str,
    columns: list[str],
    rows: str,
    held_out: str,
    scores: tuple[float, float],
) -> Finding:
    new = {"groups": "new groups", "time": "other periods", "coords": "other places"}[role]
    random, blocked = (figure(value, abs(scores[1] - scores[0])) for value in scores)
    option = f"--{role} {','.join(columns)}"
    too = " as well" if model.data.structured else ""
    if role == "groups" and model.data.groups is not None:
        new, option = f"new values of {columns[0]!r}", f"{option} instead"
    else:
        option += too
    return Finding(
        f"undeclared-{role}",
        f"{rows} are alike and fall on both sides of a split, which flatters the score: in a quick check the "
        f"{model.metric.title} went from {random} to {blocked} when {held_out} were held out{too}.",
        f"If you will predict for {new}, start a new study with {option}.",
        {"columns": columns, "random_folds": scores[0], "blocked_folds": scores[1]},
    )


def _neighbours(suspects: _Suspects, values: Floats, rows: Ints) -> RowPairs:
    neighbours = [split.neighbours(values, rows) for split in suspects.splits]
    ends = np.hstack([np.sort([pairs.first, pairs.second], axis=0) for pairs in neighbours])
    return RowPairs(*np.divmod(np.unique(ends[0] * len(values) + ends[1]), len(values)))


def _often_divided(split: MergedSplit, labels: Floats) -> bool:
    shared = np.isin(labels[split.validation], labels[split.train])
    return bool(shared.sum() > 0.3 * len(shared))


def _similar(data: Data, target: SampledTarget, pairs: RowPairs, values: Floats) -> bool:
    """Whether paired rows have more similar targets than chance allows."""
    count = len(pairs)
    if data.groups is not None:  # pairs from the same two groups, at the same value, say the same thing
        groups = np.sort([data.groups[pairs.first], data.groups[pairs.second]], axis=0)
        count = np.unique(np.vstack([groups, values[pairs.first]]), axis=1).shape[1]
    # A rare class makes for few pairs that could differ, and so for a noisier figure.
    informative = count * (min(1, 2 * target.chance) if target.classes else 1)
    return informative >= 15 and target.similarity(pairs) >= max(0.1, 2.8 / informative**0.5)


def _order_is_idle(column: ScreenedColumn, labels: Floats, rows: Ints, target: SampledTarget) -> bool:
    """Whether equal numbers have similar targets and successive ones don't, as with labels."""
    pairs = RowPairs.in_order(labels, rows[~np.isnan(labels[rows])])
    equal, successive = pairs.where(pairs.agree(labels)), pairs.where(~pairs.agree(labels))
    many = column.quantity and len(successive) >= _FEWEST_UNNAMED_LABELS
    return many and target.similarity(successive) < target.similarity(equal) / 3


def _whole_groups(group: Ints, random: np.random.Generator) -> Ints:
    """About as many rows as are refitted: whole groups where they are small, and a sample of large ones."""
    order = random.permutation(group.max() + 1)
    enough = np.searchsorted(np.bincount(group)[order].cumsum(), _REFITTED_ROWS)
    return sample(np.flatnonzero(np.isin(group, order[: max(int(enough), 40)])), _REFITTED_ROWS, random)


def _predictors_identify_groups(data: Data, group: Ints, split: MergedSplit) -> bool:
    """Whether a validation row's nearest training row by its predictors is usually from its own group."""
    asked, known = np.flatnonzero(split.validation)[:200], np.flatnonzero(split.train)
    if len(data.features) < 2 or not len(asked) or not len(known):
        return False
    X = np.nan_to_num(data.X[:, :200])
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    nearest = known[(np.square(X[known]).sum(axis=1) - 2 * X[asked] @ X[known].T).argmin(axis=1)]
    chance = np.square(np.bincount(group) / len(group)).sum()
    return bool((group[nearest] == group[asked]).mean() > max(0.5, 4 * chance))


def _quantile_bins(values: Floats, count: int) -> Ints:
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def _scores_if_inflated(
    suspects: _Suspects, data: Data, rows: Ints, block: Ints
) -> tuple[float, float] | None:
    """The scores of these `rows` without and with whole blocks held out, if the second is clearly worse."""
    model, random = suspects.model, suspects.model.random()
    block = np.unique(block, return_inverse=True)[1]
    if block.max() < 2:
        return None
    groups = data.known_groups
    if groups is not None and straddling(numbered(groups), block).mean() < 0.5:
        return None  # it would hold out whole groups, and new rows are to come from the same ones
    part = (random.permutation(block.max() + 1) % _FOLDS)[block]
    if data.structured or groups is not None:
        splits = [split.take(rows) for split in suspects.splits]
        both = [crossed_folds(splits, part, shift=shift) for shift in (1, 0)]
    else:
        both = [Folds.from_labels(labels, scheme="predefined") for labels in (random.permutation(part), part)]
    mixed, blocked = (np.nan if folds is None else suspects.rescore(data, folds) for folds in both)
    # With few independent units two partitions differ by chance; near a perfect score any ratio can occur.
    units = len(data) if data.whole_groups is None else len(np.unique(data.whole_groups * _FOLDS + part))
    ratio = max(_INFLATION, 1 + 2 / units**0.5)
    slack = 3 / len(data) if data.classes else 1e-6 * float(data.y.std())
    return (mixed, blocked) if model.shortfall(blocked) > ratio * model.shortfall(mixed) + slack else None
