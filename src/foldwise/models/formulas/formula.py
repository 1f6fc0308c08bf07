"""What a formula's tree means: its fixed terms, its random terms and its offset."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeAlias

from foldwise.core.errors import InputError
from foldwise.core.limits import FORMULA_COLUMNS
from foldwise.models.formulas.functions import check_variable, is_factor_call
from foldwise.models.formulas.syntax import AMBIGUOUS_PI, Expression, read_expression

FixedTerm: TypeAlias = tuple[Expression, ...]  # the variables that it is the product of
_Product: TypeAlias = frozenset[Expression]


@dataclass(frozen=True)
class RandomTerm:
    """An intercept, a slope, or both with their correlation, for each group."""

    grouping: tuple[str, ...]  # the columns whose combinations are the groups
    intercept: bool
    slope: Expression | None

    @property
    def name(self) -> str:
        return ":".join(self.grouping)

    def __str__(self) -> str:
        effects = str(int(self.intercept)) + ("" if self.slope is None else f" + {self.slope}")
        return f"({effects}|{':'.join(str(Expression('name', name)) for name in self.grouping)})"


@dataclass(frozen=True)
class Formula:
    """The right side of a formula, multiplied out. It always has an intercept."""

    tree: Expression
    terms: tuple[FixedTerm, ...]  # in R's order: by their number of variables, and then as written
    random: tuple[RandomTerm, ...]
    effort: str | None  # the column in offset(log(...))

    @cached_property
    def variables(self) -> tuple[Expression, ...]:
        """The columns and calls in its fixed terms and random slopes."""
        slopes = (term.slope for term in self.random if term.slope)
        return tuple(dict.fromkeys([*(variable for term in self.terms for variable in term), *slopes]))

    @cached_property
    def predictors(self) -> tuple[str, ...]:
        """The columns that its variables read."""
        return tuple(dict.fromkeys(name for variable in self.variables for name in variable.names()))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """Its predictors, and then the columns that only name groups."""
        groups = (name for term in self.random for name in term.grouping)
        return tuple(dict.fromkeys([*self.predictors, *groups]))

    @property
    def is_plain(self) -> bool:
        """Whether it is only a list of columns."""
        return not self.random and all(len(term) == 1 and term[0].kind == "name" for term in self.terms)

    def within(self, columns: Collection[str]) -> str:
        """The text of those of its fixed and random terms that read only these columns."""
        terms = [*(":".join(map(str, term)) for term in self.terms), *map(str, self.random)]
        return " + ".join(term for term in terms if set(read_formula(term).columns) <= set(columns)) or "1"


@lru_cache(maxsize=256)
def read_formula(text: str) -> Formula:
    """The formula with these terms after its ~. Whatever would not mean what it does in R is refused."""
    tree = read_expression(text)
    if "." in tree.names():
        raise InputError(
            "A formula can't use '.' for the other columns; name each, or leave the formula out."
        )
    fixed: list[tuple[bool, Expression]] = []
    random: list[RandomTerm] = []
    efforts = []
    for is_added, part in _summands(tree):
        if is_added and part.kind == "brackets" and part.operands[0].kind in ("|", "||"):
            random += _random_terms(part.operands[0])
        elif is_added and (part.kind, part.value) == ("call", "offset"):
            efforts.append(_effort_in(part))
        else:
            fixed.append((is_added, part))
    intercept, products = _sum(fixed)
    if not intercept:
        raise InputError(
            f"The formula {text!r} has no intercept, which it needs; leave out the 0 or the - 1."
        )
    if len(efforts) > 1:
        raise InputError(f"The formula {text!r} has several offsets; give one column of their product.")
    _check_distinct(random)
    written = {variable: at for at, variable in enumerate(dict.fromkeys(_variables(tree)))}
    terms = (tuple(sorted(product, key=written.__getitem__)) for product in sorted(products, key=len))
    return Formula(tree, tuple(terms), tuple(random), next(iter(efforts), None))


def _summands(node: Expression) -> list[tuple[bool, Expression]]:
    """The parts between the + and - signs, each with whether it is added."""
    if node.kind in ("+", "-"):
        return [*_summands(node.operands[0]), (node.kind == "+", node.operands[1])]
    return [(False, node.operands[0])] if node.kind == "negative" else [(True, node)]


def _variables(node: Expression) -> Iterator[Expression]:
    if node.kind in ("name", "call"):
        yield node
    else:
        for operand in node.operands:
            yield from _variables(operand)


def _sum(summands: Iterable[tuple[bool, Expression]]) -> tuple[bool, list[_Product]]:
    """Whether there is an intercept, and the other terms."""
    intercept = True
    products: list[_Product] = []
    for is_added, part in summands:
        if part.kind == "number" and part.value in ("0", "1"):
            intercept = is_added == (part.value == "1")
        elif is_added:
            products = _distinct(products, _multiplied_out(part))
        else:
            removed = _multiplied_out(part)
            products = [product for product in products if product not in removed]
    return intercept, products


def _multiplied_out(node: Expression) -> list[_Product]:
    if node.has_pi and not any(node.names()):
        raise InputError(AMBIGUOUS_PI)
    if node.kind in ("name", "call") and (node.kind, node.value) != ("call", "offset"):
        check_variable(node)
        return [frozenset([node])]
    if node.kind == "brackets":
        summands = _summands(node.operands[0])
        if all(part.kind != "number" for _, part in summands):
            return _sum(summands)[1]
    if node.kind == "^":
        return _power(node)
    if node.kind not in (":", "*", "/"):
        raise InputError(
            f"{node} can't stand there in a formula. Put arithmetic in I(), as in I(elev/100), and add a "
            "random effect or an offset by itself, as in elev + (1|site) + offset(log(hours))."
        )
    left, right = map(_multiplied_out, node.operands)
    if node.kind == "/":
        return _distinct(left, _crossed([frozenset().union(*left)], right))
    return _crossed(left, right) if node.kind == ":" else _distinct(left, right, _crossed(left, right))


def _power(node: Expression) -> list[_Product]:
    base, exponent = _multiplied_out(node.operands[0]), node.operands[1]
    if len(base) == 1:  # R would drop the power without a word
        raise InputError(f"In a formula, {node} is no power; for that, write I({node}).")
    if not (exponent.kind == "number" and exponent.value.isdecimal() and float(exponent.value) >= 1):
        raise InputError(f"The power in {node} must be a whole number, as in (elev + forest + slope)^2.")
    products = base
    for _ in range(int(min(float(exponent.value), len(base))) - 1):
        products = _crossed(base, products)
    return products


def _crossed(left: list[_Product], right: list[_Product]) -> list[_Product]:
    products: list[_Product] = []
    for first in left:
        products = _distinct(products, [first | second for second in right])
    return products


def _distinct(*lists: list[_Product]) -> list[_Product]:
    products = list(dict.fromkeys(product for listed in lists for product in listed))
    FORMULA_COLUMNS.check(len(products), subject="Multiplied out so far, the formula")
    return products


def _effort_in(offset: Expression) -> str:
    match offset.operands:
        case (Expression("call", "log", (Expression("name", column),)),):
            return column
    raise InputError(f"Can't use {offset}; give the log of a column of effort, as in offset(log(hours)).")


def _random_terms(bar: Expression) -> Iterator[RandomTerm]:
    intercept, products = _sum(_summands(bar.operands[0]))
    slopes = [variable for product in products for variable in product]
    if len(slopes) > len(products) or not (intercept or slopes):
        raise InputError(f"Can't use ({bar}); give an intercept or single columns, as in (1 + year|site).")
    if bar.kind == "|" and len(slopes) > 1:
        raise InputError(
            f"({bar}) has several correlated slopes, and only one can be fitted; for independent ones, write "
            f"({bar.operands[0]}||{bar.operands[1]})."
        )
    written = list(_variables(bar.operands[1]))
    if any(variable.kind != "name" and not is_factor_call(variable) for variable in written):
        raise InputError(f"The groups in ({bar}) must be columns, as in (1|site) or (1|site/plot).")
    for product in _multiplied_out(bar.operands[1]):
        grouping = tuple(dict.fromkeys(next(part.names()) for part in written if part in product))
        if bar.kind == "|":
            yield RandomTerm(grouping, intercept, next(iter(slopes), None))
            continue
        if intercept:
            yield RandomTerm(grouping, True, None)
        yield from (RandomTerm(grouping, False, slope) for slope in slopes)


def _check_distinct(random: list[RandomTerm]) -> None:
    seen: set[tuple[frozenset[str], Expression | None]] = set()
    for term in random:
        effects = {(frozenset(term.grouping), term.slope)}
        if term.intercept:
            effects.add((frozenset(term.grouping), None))
        if effects & seen:
            raise InputError(
                f"The formula gives {term.name} the same random effect twice; (year|site) has an intercept "
                "already, and (0 + year|site) has none."
            )
        seen |= effects
