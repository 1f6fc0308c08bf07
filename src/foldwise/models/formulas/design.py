"""From a table's columns to a formula's model matrix, with all that this learns from the training rows."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from math import prod
from typing import Any

import numpy as np

from foldwise.core.arrays import Bools, Floats
from foldwise.core.errors import InputError, counted, unknown
from foldwise.core.limits import FORMULA_CELLS, FORMULA_COLUMNS
from foldwise.models.formulas.formula import FixedTerm, Formula, read_formula
from foldwise.models.formulas.functions import evaluate, is_factor_call, learns, reference_of
from foldwise.models.formulas.syntax import Expression

_MISSING = "(missing)"


@dataclass(frozen=True)
class BoundFormula:
    """A formula for one table. Its rows are given as the formula's `columns`, in their order."""

    stored_name = "foldwise.models.formulas.BoundFormula"

    text: str
    levels: tuple[tuple[str, tuple[str, ...]], ...]  # the labels of each predictor that holds categories

    @classmethod
    def of(cls, text: str, levels: Mapping[str, tuple[str, ...]]) -> "BoundFormula":
        return cls(
            text, tuple((name, levels[name]) for name in read_formula(text).predictors if name in levels)
        )

    @property
    def formula(self) -> Formula:
        return read_formula(self.text)

    def is_factor(self, variable: Expression) -> bool:
        """Whether the variable is categories."""
        return is_factor_call(variable) or (variable.kind == "name" and variable.value in dict(self.levels))

    @property
    def factor_sets(self) -> list[tuple[str, ...]]:
        """The columns of the factors in each term, unless they are just one column of categories."""
        sets = [
            tuple(dict.fromkeys(next(variable.names()) for variable in term if self.is_factor(variable)))
            for term in self.formula.terms
        ]
        labelled = dict(self.levels)
        return [names for names in dict.fromkeys(sets) if len(names) > 1 or set(names) - labelled.keys()]

    def by_name(self, X: Floats) -> dict[str, Floats]:
        return dict(zip(self.formula.columns, X.T, strict=True))

    def complete(self, X: Floats) -> Bools:
        """The rows without a missing value. Beside a single label a blank is none, but an unticked box."""
        boxes = {name for name, labels in self.levels if len(labels) == 1}
        return np.asarray(~np.isnan(X[:, [name not in boxes for name in self.formula.columns]]).any(axis=1))

    def check(self, X: Floats) -> None:
        """Refuse terms that these training rows can't supply."""
        levels = dict(self.levels)
        for variable in self.formula.variables:
            if self.is_factor(variable):
                if any(term.slope == variable for term in self.formula.random):
                    raise InputError(
                        f"A random slope is of a number, and {variable} is categories; for an effect of each "
                        f"in each group, write as in (1|site/{variable})."
                    )
            elif text := [name for name in variable.names() if name in levels]:
                raise InputError(f"{variable} needs numbers, and {text[0]!r} holds categories; use it alone.")
        design = FormulaDesign(self, X)
        for variable, rows in design.undefined(X):
            if rows.any():
                raise InputError(
                    f"{variable} has no value in {counted(int(rows.sum()), 'row')}, as with the log of 0 "
                    "or a division by 0; change the term, as in log1p(x), or correct those rows."
                )
        design.check_references()


@dataclass(frozen=True, eq=False)
class _NumericCoding:
    """A variable's columns. A missing value gets the mean, and an infinite one the nearest that was seen."""

    variable: Expression
    mean: Floats
    low: Floats
    high: Floats

    @classmethod
    def learn(cls, variable: Expression, values: Floats) -> "_NumericCoding":
        known = values[np.isfinite(values).all(axis=1)]
        known = known if len(known) else np.zeros((1, values.shape[1]))
        return cls(variable, known.mean(axis=0), known.min(axis=0), known.max(axis=0))

    @property
    def names(self) -> list[str]:
        if len(self.mean) == 1:
            return [str(self.variable)]
        return [f"{self.variable}[{number + 1}]" for number in range(len(self.mean))]

    def columns(self, values: Floats) -> Floats:
        if np.isfinite(values).all():
            return values
        stand_ins = np.where(np.isnan(values), self.mean, values.clip(self.low, self.high))
        return np.where(np.isfinite(values), values, stand_ins)


@dataclass(frozen=True, eq=False)
class _FactorCoding:
    """A column for each level, the reference first. An unseen level gets their training shares."""

    column: str
    values: Floats  # of the levels, as in the table; infinite for a missing value
    labels: list[str]
    shares: Floats

    @classmethod
    def learn(
        cls, variable: Expression, values: Floats, levels: Sequence[str] | None, y: Floats | None
    ) -> "_FactorCoding":
        seen, first, level, counts = np.unique(
            np.where(np.isnan(values), np.inf, values).ravel(),
            return_index=True,
            return_inverse=True,
            return_counts=True,
        )
        if y is not None and (varies := np.bincount(level, y != y[first][level]) > 0).any():
            counts = np.where(varies, counts, 0)
        labels = [_label(value, levels) for value in seen.tolist()]
        reference = reference_of(variable) if is_factor_call(variable) else None
        order = sorted(range(len(seen)), key=lambda at: labels[at] != reference)
        return cls(
            next(variable.names()), seen[order], [labels[at] for at in order], counts[order] / counts.sum()
        )

    @property
    def names(self) -> list[str]:
        return [f"{self.column}[{label}]" for label in self.labels]

    def as_dates(self) -> "_FactorCoding":
        """The same levels, whose values are days since 1970, labelled as dates."""
        seconds = np.rint(np.nan_to_num(self.values, posinf=0) * 86_400).astype(np.int64)
        dates = seconds.astype("M8[s]").astype("M8[s]" if (seconds % 86_400).any() else "M8[D]").astype(str)
        return replace(self, labels=np.where(np.isinf(self.values), _MISSING, dates).tolist())

    def columns(self, values: Floats) -> Floats:
        indicators = (np.where(np.isnan(values), np.inf, values) == self.values).astype(np.float64)
        indicators[~indicators.any(axis=1)] = self.shares
        return np.asarray(indicators)


def _label(value: float, levels: Sequence[str] | None) -> str:
    if np.isinf(value):
        return _MISSING
    return f"{value:.15g}" if levels is None else levels[int(value)]


class FormulaDesign:
    """The fixed terms' columns as R's model.matrix makes them, without the intercept.

    Under a log or logit link, give the target `y`. The effect of a level in which that never varies may run
    off without end, so such a level has no share in an unseen one.
    """

    def __init__(self, bound: BoundFormula, X: Floats, y: Floats | None = None) -> None:
        self.bound = bound
        self._learned: dict[str, Any] = {}
        self._codings: dict[Expression, _NumericCoding | _FactorCoding] = {}
        for variable in bound.formula.variables:
            values = self._values(variable, X)
            if bound.is_factor(variable):
                levels = dict(bound.levels).get(next(variable.names()))
                self._codings[variable] = _FactorCoding.learn(variable, values, levels, y)
            else:
                self._codings[variable] = _NumericCoding.learn(variable, values)
        terms = bound.formula.terms
        self._terms = [
            [(variable, int(self._has_reference(variable, term, terms[:at]))) for variable in term]
            for at, term in enumerate(terms)
        ]
        width = sum(prod(map(len, self._names_in(term))) for term in self._terms)
        FORMULA_COLUMNS.check(width, subject=f"The formula {bound.text!r:.200}")
        FORMULA_CELLS.check(width * len(X), subject=f"The model matrix of {bound.text!r:.200}")

    @property
    def names(self) -> list[str]:
        """The names of the matrix's columns. In an interaction the first variable's vary fastest, as in R."""
        return [
            ":".join(reversed(parts))
            for term in self._terms
            for parts in product(*reversed(self._names_in(term)))
        ]

    @property
    def references(self) -> dict[str, str]:
        """For each column of categories, the level that the others are compared with."""
        codings = (self._codings[variable] for term in self._terms for variable, skipped in term if skipped)
        return {coding.column: coding.labels[0] for coding in codings if isinstance(coding, _FactorCoding)}

    def with_dates(self, dated: Collection[str]) -> "FormulaDesign":
        """The same design, with the levels of these columns labelled as dates."""
        design = copy(self)
        design._codings = dict(self._codings)
        for variable, coding in self._codings.items():
            if isinstance(coding, _FactorCoding) and coding.column in dated:
                design._codings[variable] = coding.as_dates()
        return design

    def matrix(self, X: Floats) -> Floats:
        values = {variable: self.columns(variable, X) for variable in self._codings}
        blocks = [np.empty((len(X), 0))]
        for term in self._terms:
            block = np.ones((len(X), 1))
            for variable, skipped in term:
                block = (values[variable][:, skipped:, None] * block[:, None, :]).reshape(len(X), -1)
            blocks.append(block)
        return np.hstack(blocks)

    def columns(self, variable: Expression, X: Floats) -> Floats:
        """One variable's columns, without gaps."""
        return self._codings[variable].columns(self._values(variable, X))

    def undefined(self, X: Floats) -> Iterator[tuple[Expression, Bools]]:
        """Each numeric variable, with the rows in which it has no value though its columns have theirs."""
        columns = self.bound.by_name(X)
        for variable, coding in self._codings.items():
            if isinstance(coding, _NumericCoding):
                missing = np.any([np.isnan(columns[name]) for name in variable.names()], axis=0)
                yield variable, ~np.isfinite(self._values(variable, X)).all(axis=1) & ~missing

    def depends_on_training_rows(self, X: Floats) -> bool:
        """Whether these rows' columns could differ after learning from fewer of them with the same levels."""
        numbers = [
            variable for variable, coding in self._codings.items() if isinstance(coding, _NumericCoding)
        ]
        return any(learns(number) or not np.isfinite(self._values(number, X)).all() for number in numbers)

    def check_references(self) -> None:
        """Refuse a stated reference level that no training row has."""
        for variable, coding in self._codings.items():
            if isinstance(coding, _FactorCoding) and is_factor_call(variable):
                reference = reference_of(variable)
                if reference is not None and reference not in coding.labels:
                    raise unknown(f"level of {coding.column!r} called", reference, coding.labels)

    def _values(self, variable: Expression, X: Floats) -> Floats:
        columns = self.bound.by_name(X)
        if self.bound.is_factor(variable):
            return columns[next(variable.names())][:, None]
        values = evaluate(variable, columns, self._learned)
        return values if values.ndim == 2 else values[:, None]

    def _has_reference(self, variable: Expression, term: FixedTerm, earlier: Sequence[FixedTerm]) -> bool:
        """Whether a factor's first level has no column: as in R, if earlier terms hold the rest of this."""
        rest = set(term) - {variable}
        return self.bound.is_factor(variable) and (not rest or any(rest <= set(other) for other in earlier))

    def _names_in(self, term: list[tuple[Expression, int]]) -> list[list[str]]:
        return [self._codings[variable].names[skipped:] for variable, skipped in term]
