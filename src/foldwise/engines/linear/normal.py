"""Each split's normal equations, as its estimator would see them, for the squared-error engines."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.engines.linear.adapter import LinearFamily, Output, columns_of
from foldwise.engines.linear.moments import Moments, MomentSums
from foldwise.engines.linear.rows import ShiftedRows
from foldwise.engines.linear.scaler import Scaler, Scalers
from foldwise.engines.linear.waves import Wave, waves
from foldwise.engines.protocol import Gaps, Problem


class Filling:
    """Mean imputation for each split, as a rank-one update of each column that has gaps.

    The table has its overall means in the gaps. A split's column is that column plus the change in the mean
    times a 0/1 indicator of the gaps. So `table` gains the indicators, and its moments give every split's.
    """

    def __init__(self, table: ShiftedRows, gaps: Gaps) -> None:
        self._gapped = np.flatnonzero(gaps.missing.any(axis=0))
        self._indicators = table.n_columns + np.arange(len(self._gapped))
        self._moves = gaps.moves[:, self._gapped]
        shift = np.insert(table.shift, -1, np.zeros(len(self._gapped)))
        self.table = replace(table, X=np.hstack([table.X, gaps.missing[:, self._gapped]]), shift=shift)

    def moments(self, moments: Moments, splits: Ints) -> Moments:
        """Update the splits' moments, in place, to those of their own filled columns."""
        moves = self._moves[splits]
        moments.mean[:, self._gapped] += moves * moments.mean[:, self._indicators]
        for scatter in (moments.scatter, moments.scatter.mT):
            scatter[:, self._gapped] += moves[:, :, None] * scatter[:, self._indicators]
        return moments

    def fill(self, rows: Floats, split: int) -> None:
        """Put the split's own means in the gaps of some of the table's rows, in place."""
        rows[:, self._gapped] += self._moves[split] * rows[:, self._indicators]

    def extend(self, slopes: Floats, splits: Ints) -> None:
        """Write the indicators' slopes into `slopes`, which is (splits, candidates, columns)."""
        slopes[:, :, self._indicators] = self._moves[splits, None] * slopes[:, :, self._gapped]


@dataclass(frozen=True, eq=False, kw_only=True)
class SplitAxes:
    """The coordinates in which each split of a wave fits some columns without an intercept."""

    table: ShiftedRows
    weights: Floats | None
    wave: Wave
    columns: Ints  # in the table
    origin: Floats  # of those columns, then y
    scale: Floats
    filling: Filling | None

    def seen(self, place: int, rows: Ints) -> Floats:
        """These rows as the estimator sees them, in the split at this place in the wave."""
        X = self.table.predictors(rows)
        if self.filling:
            self.filling.fill(X, int(self.wave.splits[place]))
        X = columns_of(X, self.columns)
        X -= self.origin[place, :-1]
        X /= self.scale[place]
        return X

    def validation(self, place: int) -> Floats:
        return self.seen(place, self.wave.folds.validation(int(self.wave.splits[place])))

    def training(self, place: int) -> tuple[Floats, Floats, Floats]:
        """A split's training X, y and a column of ones, each times the root of the weights."""
        rows = self.wave.folds.train(int(self.wave.splits[place]))
        X, y = self.seen(place, rows), self.table.target(rows) - self.origin[place, -1]
        root = np.ones(len(rows)) if self.weights is None else np.sqrt(self.weights[rows])
        X *= root[:, None]
        return X, y * root, root


@dataclass(frozen=True, eq=False)
class Equations:
    """X'WX, X'Wy, y'Wy and the sum of the weights, for each split in its own axes."""

    gram: Floats
    cross: Floats
    total: Floats
    weight: Floats


# Gives coefficients (splits, members, columns), NaN where it is unsure. Wide families get no equations.
Solver = Callable[[LinearFamily, SplitAxes, Equations | None], Floats]


class Fitter:
    """Fits families that share one table, and so one set of moments."""

    def __init__(self, problem: Problem, group: Sequence[LinearFamily]) -> None:
        self.problem = problem
        self.group = group
        used = np.unique(np.concatenate([family.columns for family in group]))
        self.table = ShiftedRows.of(columns_of(problem.X, used), problem.y)
        self.filling = Filling(self.table, problem.gaps) if problem.gaps else None
        self.table = self.filling.table if self.filling else self.table
        self.places = [np.searchsorted(used, family.columns) for family in group]
        self.members = np.concatenate([family.members for family in group])
        self.tally = MomentSums(
            self.table, problem.weights, products=not is_wide(len(group[0].columns), problem)
        )
        self.scaler = Scaler(self.table, problem)
        self._unweighted = MomentSums(self.table, None, products=True)
        width, lines = self.table.n_columns + 2, len(self.members)
        stacked = self.table.stacked_cells(problem.folds.layout, lines=lines)
        products = width * width if self.tally.products else 0
        self._cells_per_split = products + width * lines + stacked

    def fit_all(self, solve: Solver, output: Output, *, reason: str) -> None:
        for wave in waves(self.problem.folds, cells_per_split=self._cells_per_split):
            self.fit(wave, solve, output, reason=reason)
            output.finished(len(wave) * len(self.members))

    def fit(self, wave: Wave, solve: Solver, output: Output, *, reason: str) -> None:
        moments, scalers = self._moments(wave)
        usable: Bools = (moments.weight > 0) & np.isfinite(moments.squares.sum(1) + scalers.scale.sum(1))
        if not usable.all():
            unfit = np.repeat(~usable[:, None], len(self.members), axis=1)
            output.hand_back(wave, self.members, unfit, "the training rows have no weight, or overflow")
            if usable.any():
                self.fit(wave.take(usable), solve, output, reason=reason)
            return
        slopes = np.zeros((len(wave), len(self.members), self.table.n_columns))
        intercepts = np.empty(slopes.shape[:2])
        first = 0
        for family, columns in zip(self.group, self.places, strict=True):
            axes, equations = self._pose(wave, columns, moments, scalers, intercept=family.intercept)
            own = solve(family, axes, equations) / axes.scale[:, None, :]
            lines = slice(first, first + len(family.members))
            first = lines.stop
            if family.repeats_a_column:
                np.add.at(slopes[:, lines].T, columns, own.T)
            else:
                slopes[:, lines, columns] = own
            intercepts[:, lines] = axes.origin[:, -1:] - (own @ axes.origin[:, :-1, None])[:, :, 0]
        if self.filling:
            self.filling.extend(slopes, wave.splits)
        output.hand_back(wave, self.members, ~np.isfinite(intercepts), reason)
        output.write(self.members, self.table.scores(wave, slopes, intercepts + self.table.shift[-1]))

    def _moments(self, wave: Wave) -> tuple[Moments, Scalers]:
        moments = self.tally.training(wave)
        if not self.filling:
            return moments, self.scaler.fit(wave, moments)
        moments = self.filling.moments(moments, wave.splits)
        if self.problem.weights is None:
            return moments, self.scaler.of(moments)
        return moments, self.scaler.of(self.filling.moments(self._unweighted.training(wave), wave.splits))

    def _pose(
        self, wave: Wave, columns: Ints, moments: Moments, scalers: Scalers, *, intercept: bool
    ) -> tuple[SplitAxes, Equations | None]:
        with_y = np.append(columns, -1)
        origin, scale = moments.mean, scalers.scale[:, columns]
        if not intercept:
            origin = np.column_stack([scalers.centre, np.full(len(wave), -self.table.shift[-1])])
        weights = self.problem.weights
        axes = SplitAxes(
            table=self.table,
            weights=weights,
            wave=wave,
            columns=columns,
            origin=origin[:, with_y],
            scale=scale,
            filling=self.filling,
        )
        if not self.tally.products:
            return axes, None
        sums = (moments.scatter if intercept else moments.about(origin)).take(with_y, 1).take(with_y, 2)
        gram = sums[:, :-1, :-1] / (scale[:, :, None] * scale[:, None, :])
        return axes, Equations(gram, sums[:, -1, :-1] / scale, sums[:, -1, -1], moments.weight)


def is_wide(n_columns: int, problem: Problem) -> bool:
    return n_columns > max(64, len(problem.X))


def sharing(families: Sequence[LinearFamily], problem: Problem) -> list[Sequence[LinearFamily]]:
    """The families in groups: all that aren't wide together, unless their own moments cost less."""
    tall = [family for family in families if not is_wide(len(family.columns), problem)]
    n_used = len({column for family in tall for column in family.columns.tolist()})
    if not tall or n_used**2 > sum((len(family.columns) + 16) ** 2 for family in tall):
        return [[family] for family in families]
    return [tall, *([family] for family in families if is_wide(len(family.columns), problem))]
