"""All the functions that a formula may call, and their values for some rows."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.errors import InputError, unknown
from foldwise.models.formulas.basis import qr_triangle
from foldwise.models.formulas.syntax import Expression

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    "negative": np.negative,
    "brackets": np.positive,
}
_OF_ONE_VALUE: dict[str, Callable[..., Any]] = {
    "I": np.positive,
    "abs": np.abs,
    "cos": np.cos,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "log1p": np.log1p,
    "log2": np.log2,
    "sin": np.sin,
    "sqrt": np.sqrt,
}
_OF_CATEGORIES = ("factor", "as.factor", "relevel")
_SIZE_KEYWORDS = {"poly": "degree", "ns": "df"}  # of the functions that make several columns
_MOST_COLUMNS = 12
_USAGE = {
    "factor": "factor(year)",
    "as.factor": "as.factor(year)",
    "relevel": 'relevel(habitat, "forest")',
    "poly": f"poly(elev, 2), with a degree of 1 to {_MOST_COLUMNS}; for raw powers, write elev + I(elev^2)",
    "ns": f"ns(elev, 3), with 1 to {_MOST_COLUMNS} degrees of freedom",
}


def check_variable(variable: Expression) -> None:
    """Refuse a column or a call that is not one of those known here, or that has other arguments."""
    if not any(variable.names()):
        raise InputError(f"The term {variable} reads no column; leave it out.")
    if is_factor_call(variable):
        reference_of(variable)
    elif variable.kind == "call" and variable.value in _SIZE_KEYWORDS:
        _size_of(variable)
        _check_arithmetic(variable.operands[0])
    else:
        _check_arithmetic(variable)


def _check_arithmetic(node: Expression) -> None:
    if node.kind == "call":
        if node.value in _USAGE:
            raise InputError(f"{node} can't be calculated with; make it a term of its own.")
        if node.value not in (*_OF_ONE_VALUE, "scale"):
            raise unknown("function for formulas called", node.value, [*_OF_ONE_VALUE, "scale", *_USAGE])
        if len(node.operands) > 1:
            raise _misused(node)
    elif node.kind not in (*_OPERATORS, "name", "number"):
        raise InputError(f"{node} is no arithmetic; inside a function, use columns, numbers and + - * / ^.")
    for operand in node.operands:
        _check_arithmetic(operand)


def is_factor_call(variable: Expression) -> bool:
    """Whether it takes its column as categories, even if that holds numbers."""
    return variable.kind == "call" and variable.value in _OF_CATEGORIES


def reference_of(call: Expression) -> str | None:
    """The level that a call of `relevel` puts first; None for `factor`."""
    column = call.operands[0]
    if call.value == "relevel" and is_factor_call(column) and column.value != "relevel":
        reference_of(column)
    elif column.kind != "name":
        raise _misused(call)
    if call.value != "relevel":
        if len(call.operands) > 1:
            raise _misused(call)
        return None
    level = _second_argument(call, "ref")
    if level.kind != "text":  # R takes a number for a level's position
        raise _misused(call)
    return level.value


def _size_of(call: Expression) -> int:
    size = _second_argument(call, _SIZE_KEYWORDS[call.value])
    if not (size.kind == "number" and size.value.isdecimal() and 1 <= float(size.value) <= _MOST_COLUMNS):
        raise _misused(call)
    return int(size.value)


def _second_argument(call: Expression, keyword: str) -> Expression:
    if len(call.operands) != 2:
        raise _misused(call)
    argument = call.operands[1]
    if argument.kind == "=" and argument.operands[0] == Expression("name", keyword):
        return argument.operands[1]
    return argument


def _misused(call: Expression) -> InputError:
    return InputError(f"Can't read {call}; write it as in {_USAGE.get(call.value, f'{call.value}(elev)')}.")


def learns(node: Expression) -> bool:
    """Whether a row's value depends on the training rows."""
    return (node.kind == "call" and node.value in _LEARNED) or any(map(learns, node.operands))


def evaluate(node: Expression, columns: Mapping[str, Floats], learned: dict[str, Any]) -> Floats:
    """A checked expression's values: one for each row or, for `poly` and `ns`, a line of them.

    A function that is not yet in `learned` learns from these rows, and is put there. A value that is missing
    or has no meaning, such as the log of 0, is not finite.
    """
    if node.kind == "name":
        return columns[node.value]
    if node.kind == "number":
        return np.asarray(np.pi if node.value == "pi" else float(node.value))
    with np.errstate(all="ignore"):
        if node.kind != "call" or node.value in _OF_ONE_VALUE:
            function = _OF_ONE_VALUE[node.value] if node.kind == "call" else _OPERATORS[node.kind]
            return np.asarray(function(*(evaluate(operand, columns, learned) for operand in node.operands)))
        values = evaluate(node.operands[0], columns, learned)
        if str(node) not in learned:
            known = values[np.isfinite(values)]
            size = _size_of(node) if node.value in _SIZE_KEYWORDS else 1
            if size > 1 and len(np.unique(known)) <= size:
                raise InputError(f"{node} needs more than {size} different values; ask for fewer columns.")
            learned[str(node)] = _LEARNED[node.value](known if len(known) else np.zeros(1), size)
        return np.asarray(learned[str(node)](values))


@dataclass(frozen=True)
class _Standardised:
    """R's `scale`."""

    mean: float
    sd: float

    @classmethod
    def learn(cls, values: Floats, size: int) -> "_Standardised":
        return cls(float(values.mean()), float(values.std(ddof=1)) if np.ptp(values) else 1.0)

    def __call__(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd


@dataclass(frozen=True, eq=False)
class _OrthogonalPolynomials:
    """R's `poly`: orthonormal over the training rows, and orthogonal to a constant."""

    standardised: _Standardised
    coefficients: Floats  # of the powers, from the 0th

    @classmethod
    def learn(cls, values: Floats, size: int) -> "_OrthogonalPolynomials":
        standardised = _Standardised.learn(values, 1)
        triangle = qr_triangle(np.vander(standardised(values), size + 1, increasing=True))
        return cls(standardised, (np.linalg.pinv(triangle) * np.sign(triangle.diagonal()))[:, 1:])

    def __call__(self, values: Floats) -> Floats:
        powers = np.vander(self.standardised(values), len(self.coefficients), increasing=True)
        return np.asarray(powers @ self.coefficients)


@dataclass(frozen=True, eq=False)
class _NaturalSplines:
    """R's `ns`: cubic between knots at the quantiles, and straight beyond the training range."""

    splines: Any

    @classmethod
    def learn(cls, values: Floats, size: int) -> "_NaturalSplines":
        from scipy.interpolate import BSpline

        knots = np.quantile(values, np.linspace(0, 1, size + 1))
        if not np.diff(knots).all():
            raise InputError(f"ns has too many equal values for {size} degrees of freedom; ask for fewer.")
        padded = np.pad(knots, 3, mode="edge")
        basis = np.eye(size + 3)[:, 1:]
        curvature = BSpline(padded, basis, 3)(knots[[0, -1]], nu=2)
        straight_at_ends = np.linalg.qr(curvature.T, mode="complete").Q[:, 2:]
        return cls(BSpline(padded, basis @ straight_at_ends, 3))

    def __call__(self, values: Floats) -> Floats:
        inside = values.clip(self.splines.t[0], self.splines.t[-1])
        return np.asarray(self.splines(inside) + self.splines(inside, nu=1) * (values - inside)[:, None])


_LEARNED: dict[str, Callable[[Floats, int], Any]] = {
    "scale": _Standardised.learn,
    "poly": _OrthogonalPolynomials.learn,
    "ns": _NaturalSplines.learn,
}
