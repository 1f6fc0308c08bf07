"""A predictor, or a formula of a few, that gives the target away."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.errors import listing
from foldwise.core.rounding import share
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.findings.pairs import RowPairs, SampledTarget, sample

_ROWS = 2_000
_ALONE = 0.995  # of the target's variation; measurements of different things hardly ever agree so well
_TOGETHER = 0.9999
_FEW_VALUES = 30
_MOST_TERMS = 200


def target_leak(model: ValidatedModel) -> Iterator[Finding]:
    data = model.rows
    rows = _balanced_sample(data, model.random())
    target = SampledTarget.of(data, rows)
    explained = {name: _explained_alone(data, name, rows, target) for name in data.features}
    alone = {name: value for name, value in explained.items() if value >= _ALONE}
    if alone:
        how = "alone gives" if len(alone) == 1 else "each give"
        yield _finding(data, list(alone), how, min(alone.values()))
    elif not data.classes:
        X, y = data.X[rows], data.y[rows]
        numeric = np.array([name not in data.levels for name in data.features], dtype=bool)
        with np.errstate(all="ignore"):  # logs turn a product or a ratio into a sum
            formula = _formula(X, y, numeric) or _formula(np.log(X), np.log(y), numeric)
        if formula:
            names = [data.features[column] for column in formula[0]]
            yield _finding(data, names, "alone gives" if len(names) == 1 else "together give", formula[1])


def _finding(data: Data, names: list[str], how: str, explained: float) -> Finding:
    them = "it" if len(names) == 1 else "them"
    named = " and ".join(map(repr, names)) if len(names) == 2 else listing(names)
    return Finding(
        "target-leak",
        f"{named} {how} {data.target!r} away, explaining {share(explained, 0.01)} of its variation.",
        f"If you won't know {them} when you predict, or one was computed from the other, "
        f"leave {them} out with --drop.",
        {"predictors": names, "explained": explained},
    )


def _balanced_sample(data: Data, random: np.random.Generator) -> Ints:
    """A sample in which a rare class keeps enough rows to tell."""
    if not data.classes:
        return sample(len(data), _ROWS, random)
    per_class = max(_ROWS // len(data.classes), 50)
    parts = [sample(np.flatnonzero(data.y == label), per_class, random) for label in range(len(data.classes))]
    return random.permutation(np.concatenate(parts))


def _explained_alone(data: Data, name: str, rows: Ints, target: SampledTarget) -> float:
    column = data.X[:, data.features.index(name)]
    pairs = RowPairs.in_order(column, rows)
    same = pairs.agree(column) | (np.isnan(column[pairs.first]) & np.isnan(column[pairs.second]))
    if np.count_nonzero(~same) < min(_FEW_VALUES, len(rows) / 5):
        pairs = pairs.where(same)
    elif data.classes:
        # Even a perfect predictor must pass from one class to the next, and back for a class in the middle.
        changes = np.flatnonzero(~pairs.agree(data.y))
        pairs = pairs.where(~np.isin(np.arange(len(pairs)), changes[: len(data.classes)]))
    if data.groups is not None:  # whatever is measured once per group matches a target that is, too
        pairs = pairs.where(~pairs.agree(data.groups))
    enough = len(pairs) * (target.chance if data.classes else 1) >= 15
    return target.similarity(pairs) if enough else 0.0


def _formula(X: Floats, y: Floats, numeric: Bools) -> tuple[Ints, float] | None:
    """The columns whose weighted sum is the target, and how much of it they explain."""
    X, y = X[np.isfinite(y)], y[np.isfinite(y)]
    if len(y) < 20:
        return None
    finite = np.isfinite(X)
    columns = np.flatnonzero(numeric & (finite.mean(axis=0) > 0.95))[:_MOST_TERMS]
    complete = finite[:, columns].all(axis=1)
    X, y = X[np.ix_(complete, columns)], y[complete]
    if not len(columns) or len(y) < 2 * len(columns) + 15 or not y.std():
        return None
    X, y = (X - X.mean(axis=0)) / np.where(X.std(axis=0) > 0, X.std(axis=0), 1), (y - y.mean()) / y.std()
    slopes = np.linalg.lstsq(X, y)[0]
    explained = 1 - float(np.square(y - X @ slopes).mean())
    return (columns[np.abs(slopes) > 0.01], explained) if explained >= _TOGETHER else None
