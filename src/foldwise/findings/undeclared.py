"""Groups, time or coordinates that were not declared, and that inflate the score.

Refitting confirms it, and is done only where a cheap screen finds that neighbours in some column have
similar targets and often fall in different folds.
"""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import TypeAlias

import numpy as np

from foldwise.arrays import Floats, Ints
from foldwise.data import Data
from foldwise.findings.columns import ScreenedColumn, axis_names, columns_to_screen
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.pairs import RowPairs, SampledTarget, sample
from foldwise.folds import Folds
from foldwise.rounding import figure
from foldwise.tables.training import take

_SCREENED_ROWS = 5_000
_REFITTED_ROWS = 2_000
_FOLDS = 4
_TRIED = 3  # columns of each kind
_FEWEST_GROUPS = 8
_INFLATION = 1.15  # how much further from perfect the score must get


# The selected candidate's score on other rows and folds, using those of its predictors that the Data still
# has; NaN where it can't be fitted.
Rescore: TypeAlias = Callable[[Data, Folds], float]


def refit_for_undeclared_structure(model: ValidatedModel, rescore: Rescore) -> list[Finding]:
    """The first kind that refitting confirms: fields are also close together, and one remedy mends both."""
    if model.data.structured or model.metric.better == "zero" or model.is_baseline:
        return []
    columns = columns_to_screen(model.data)
    found = chain.from_iterable(kind(model, columns, rescore) for kind in (_groups, _time, _coords))
    return list(islice(found, 1))


def _groups(model: ValidatedModel, columns: list[ScreenedColumn], rescore: Rescore) -> Iterator[Finding]:
    data, rows = model.data, sample(len(model.data), _SCREENED_ROWS, model.random())
    target, labels, similarity = SampledTarget.of(data, rows), np.empty(len(data)), {}
    for column in columns:
        labels[rows] = values = column.numbers(rows)
        if (values % 1 > 0).any() or column.like_time or len(np.unique(values)) < _FEWEST_GROUPS:
            continue
        pairs = RowPairs.in_order(labels, rows)
        pairs = pairs.where(pairs.agree(labels))
        if _similar_across_folds(model, target, pairs):
            similarity[column] = target.similarity(pairs)
    for column in sorted(similarity, key=lambda each: (not each.named_like_groups, -similarity[each]))[
        :_TRIED
    ]:
        name, group = column.name, np.unique(column.numbers(), return_inverse=True)[1]
        rows = _whole_groups(group, model.random())
        some = take(data, rows)
        if not column.named_like_groups:
            # A month or a species is a fair predictor. It marks groups if other predictors identify it.
            some = some.keep([each for each in data.features if each != name])
            if not _predictors_identify_groups(some, group[rows]):
                continue
        if scores := _scores_if_inflated(model, rescore, some, group[rows]):
            yield _finding(model, "groups", [name], f"Rows with the same {name!r}", "whole groups", scores)


def _time(model: ValidatedModel, columns: list[ScreenedColumn], rescore: Rescore) -> Iterator[Finding]:
    data = model.data
    for column in [each for each in columns if each.like_time][:_TRIED]:
        name, time = column.name, column.numbers()
        rows = sample(np.flatnonzero(np.isfinite(time)), _REFITTED_ROWS, model.random())
        if len(np.unique(time[rows])) < _FEWEST_GROUPS:
            continue
        if _similar_across_folds(model, SampledTarget.of(data, rows), RowPairs.in_order(time, rows)) and (
            scores := _scores_if_inflated(
                model, rescore, take(data, rows), _quantile_bins(time[rows], _FOLDS)
            )
        ):
            yield _finding(model, "time", [name], f"Rows close in {name!r}", "whole periods", scores)


def _coords(model: ValidatedModel, columns: list[ScreenedColumn], rescore: Rescore) -> Iterator[Finding]:
    data, quantities = model.data, {each.name: each for each in columns if each.quantity}
    for x, y in islice(axis_names(list(quantities)), _TRIED):
        points = np.column_stack([quantities[name].numbers() for name in (x, y)])
        rows = sample(np.flatnonzero(np.isfinite(points).all(axis=1)), _REFITTED_ROWS, model.random())
        if len(rows) < 30 or not points[rows].std(axis=0).all():
            continue
        across, up = (_quantile_bins(axis, _FOLDS) for axis in points[rows].T)
        if (across == up).mean() > 0.9:  # two sizes of one object, not a map
            continue
        if _similar_across_folds(model, SampledTarget.of(data, rows), RowPairs.nearest(points, rows)) and (
            scores := _scores_if_inflated(model, rescore, take(data, rows), across * _FOLDS + up)
        ):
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
    random, blocked = (figure(each, abs(scores[1] - scores[0])) for each in scores)
    return Finding(
        f"undeclared-{role}",
        f"{rows} are alike and fall on both sides of a split, which flatters the score: in a quick check the "
        f"{model.metric.title} went from {random} to {blocked} when {held_out} were held out.",
        f"If you will predict for {new}, start a new study with --{role} {','.join(columns)}.",
        {"columns": columns, "random_folds": scores[0], "blocked_folds": scores[1]},
    )


def _similar_across_folds(model: ValidatedModel, target: SampledTarget, pairs: RowPairs) -> bool:
    """Whether paired rows have more similar targets than chance allows, and are often in different folds."""
    # A rare class makes for few pairs that could differ, and so for a noisier figure.
    informative = len(pairs) * (min(1, 2 * target.chance) if target.classes else 1)
    if informative < 20 or target.similarity(pairs) < max(0.1, 3.5 / informative**0.5):
        return False
    layout = model.held_out.layout
    if model.folds.leave_out is not None:
        return True
    split = np.full(len(model.data), -1)
    split[layout.rows] = layout.split
    validated = pairs.where(split[pairs.first] >= 0)
    return len(validated) > 0 and validated.agree(split).mean() < 0.7


def _whole_groups(group: Ints, random: np.random.Generator) -> Ints:
    """About as many rows as are refitted: whole groups where they are small, and a sample of large ones."""
    order = random.permutation(group.max() + 1)
    enough = np.searchsorted(np.bincount(group)[order].cumsum(), _REFITTED_ROWS)
    return sample(np.flatnonzero(np.isin(group, order[: max(int(enough), 40)])), _REFITTED_ROWS, random)


def _predictors_identify_groups(data: Data, group: Ints) -> bool:
    """Whether a row's nearest neighbour by its predictors is usually from its own group."""
    if len(data.features) < 2:
        return False
    X = np.nan_to_num(data.X[:, :200])
    X = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1)
    asked = np.arange(min(len(X), 200))
    distance = np.square(X).sum(axis=1) - 2 * X[asked] @ X.T
    distance[asked, asked] = np.inf
    chance = np.square(np.bincount(group) / len(group)).sum()
    return bool((group[distance.argmin(axis=1)] == group[asked]).mean() > max(0.5, 4 * chance))


def _quantile_bins(values: Floats, count: int) -> Ints:
    return np.searchsorted(np.quantile(values, np.arange(1, count) / count), values)


def _scores_if_inflated(
    model: ValidatedModel, rescore: Rescore, data: Data, block: Ints
) -> tuple[float, float] | None:
    """The scores on random folds and on folds of whole blocks, if the second is clearly worse."""
    random, block = model.random(), np.unique(block, return_inverse=True)[1]
    if block.max() < 2:
        return None
    whole = (random.permutation(block.max() + 1) % _FOLDS)[block]
    mixed, blocked = (
        rescore(data, Folds.from_labels(labels, scheme="predefined"))
        for labels in (random.permutation(whole), whole)  # folds of the same sizes
    )
    # On a small table two partitions differ by chance; near a perfect score any ratio can occur.
    ratio = max(_INFLATION, 1 + 2 / len(data) ** 0.5)
    slack = 3 / len(data) if data.classes else 1e-6 * float(data.y.std())
    return (mixed, blocked) if model.shortfall(blocked) > ratio * model.shortfall(mixed) + slack else None
