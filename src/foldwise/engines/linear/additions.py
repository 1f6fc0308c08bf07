"""Ridge's held-out predictions with each further predictor in turn, as updates of one fit for each split.

A number adds one column, which is a rank-one update (Pahikkala and others 2010). A category adds a block.
"""

from collections.abc import Sequence

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.folds import Folds

MOST_CELLS = 50_000_000  # of the design, and of its held-out rows over all splits
MOST_LEVELS = 100  # of one category
LEAST_PENALTY = 1e-8  # as a share of the rows; with less, columns that others determine lose their digits


class RidgeAdditions:
    """Ridge's held-out predictions with each further predictor added, without refitting.

    For the built-in pipeline: numbers get the mean and are standardised, and levels become indicators.
    """

    def __init__(
        self, X: Floats, y: Floats, weights: Floats | None, categories: Sequence[int], folds: Folds
    ) -> None:
        blocks = [X[:, [at]] for at in range(X.shape[1])]
        for at in categories:
            codes = np.nan_to_num(blocks[at], nan=-1)
            blocks[at] = (codes == np.unique(codes)).astype(np.float64)
        widths = [block.shape[1] for block in blocks]
        self._columns = np.split(np.arange(sum(widths)), np.cumsum(widths)[:-1])  # of each predictor
        is_number = np.repeat(~np.isin(np.arange(len(blocks)), categories), widths)
        design = np.hstack(blocks)
        weights = np.ones(len(y)) if weights is None else weights
        self._layout = folds.layout
        self._splits = [_Split(design, is_number, y, weights, train, held_out) for train, held_out in folds]

    def predict(self, alpha: float, chosen: Sequence[int], further: Sequence[int]) -> Floats:
        """A line of held-out predictions for the `chosen` predictors with each of the `further` ones."""
        kept = np.array([column for at in chosen for column in self._columns[at]], dtype=np.intp)
        added = [self._columns[at] for at in further]
        single = np.array([len(columns) == 1 for columns in added])
        columns = np.array([columns[0] for columns in added])[single]
        predicted = np.empty((len(further), len(self._layout.rows)))
        for number, split in enumerate(self._splits):
            fit, entries = _Fit(split, alpha, kept), self._layout.span(number)
            predicted[single, entries] = fit.with_single_columns(columns)
            for line in np.flatnonzero(~single):
                predicted[line, entries] = fit.with_block(added[line])
        return predicted


class _Split:
    """One split's centred and scaled columns. Their products are worked out only as they are needed."""

    def __init__(
        self, design: Floats, is_number: Bools, y: Floats, weights: Floats, train: Ints, held_out: Ints
    ) -> None:
        self._design, self._train, self._weights = design, train, weights[train]
        rows = design[train]
        self._fill = np.nansum(rows, axis=0) / np.maximum(np.sum(~np.isnan(rows), axis=0), 1)
        rows = np.where(np.isnan(rows), self._fill, rows)
        sd = rows.std(axis=0)
        is_constant = sd <= len(rows) * np.finfo(np.float64).eps * np.abs(self._fill)  # as the scaler has it
        self._scale = np.where(is_number & ~is_constant, sd, 1.0)
        self._centre = np.average(rows, axis=0, weights=self._weights)
        rows = (rows - self._centre) / self._scale
        self.mean = float(np.average(y[train], weights=self._weights))
        self.squares = self._weights @ np.square(rows)
        self.with_target = (self._weights * (y[train] - self.mean)) @ rows
        self.held_out = self._standardised(held_out)
        self._products: dict[int, Floats] = {}

    def products(self, columns: Ints) -> Floats:
        """For each of these columns, its weighted products with all columns over the training rows."""
        if new := [column for column in columns.tolist() if column not in self._products]:
            rows = self._standardised(self._train)
            self._products.update(zip(new, (rows[:, new].T * self._weights) @ rows, strict=True))
        lines = [self._products[column] for column in columns.tolist()]
        return np.array(lines).reshape(len(columns), len(self._scale))

    def _standardised(self, rows: Ints) -> Floats:
        values = self._design[rows]
        np.copyto(values, self._fill, where=np.isnan(values))
        values -= self._centre
        values /= self._scale
        return values


class _Fit:
    """Ridge on the kept columns, and what it leaves of the target and of every other column."""

    def __init__(self, split: _Split, alpha: float, kept: Ints) -> None:
        self._split, self._alpha = split, alpha
        self._products = products = split.products(kept)
        inverse = np.linalg.inv(products[:, kept] + alpha * np.eye(len(kept)))
        self._slopes = inverse @ products  # of every column on the kept ones
        coefficients = inverse @ split.with_target[kept]
        self._predicted = split.mean + split.held_out[:, kept] @ coefficients
        self._with_residuals = split.with_target - coefficients @ products
        self._held_out = split.held_out - split.held_out[:, kept] @ self._slopes

    def with_single_columns(self, columns: Ints) -> Floats:
        explained = np.einsum("ij,ij->j", self._products, self._slopes)
        left = (self._split.squares - explained)[columns] + self._alpha
        return np.asarray(
            self._predicted + (self._held_out[:, columns] * (self._with_residuals[columns] / left)).T
        )

    def with_block(self, columns: Ints) -> Floats:
        explained = self._products[:, columns].T @ self._slopes[:, columns]
        left = self._split.products(columns)[:, columns] - explained + self._alpha * np.eye(len(columns))
        coefficients = np.linalg.solve(left, self._with_residuals[columns])
        return np.asarray(self._predicted + self._held_out[:, columns] @ coefficients)
