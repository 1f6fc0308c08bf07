"""What models ask of a table to decide whether they join the default list, and with which roles."""

from math import inf

from foldwise.core.data import Data
from foldwise.models.builtin.definition import Values
from foldwise.models.target import are_counts

_MOST_ROWS_IF_SMALL = 2_000


def is_small(data: Data) -> bool:
    """Whether the table suits a model whose time grows with the cube of the rows."""
    return len(data) <= _MOST_ROWS_IF_SMALL


def count_numbers(data: Data) -> int:
    """How many of the predictors are numbers."""
    return len(data.features) - len(data.levels)


def count_indicators(data: Data) -> int:
    """How many levels the categories have between them."""
    return sum(map(len, data.levels.values()))


def encoded_width(data: Data) -> int:
    """How many columns the predictors make, with an indicator for each level."""
    return count_numbers(data) + count_indicators(data)


def has_counts(data: Data) -> bool:
    """Whether the target is counts."""
    return not data.classes and are_counts(data.y)


def roles_to_try(data: Data, *, quick: bool, most_groups: float = inf) -> Values:
    """A grid with and without the roles' terms. Only quick models also try each role alone.

    The group is among them if new rows come from the same groups, and those are no more than `most_groups`.
    """
    roles = [role for role in ("time", "coords") if getattr(data, role) is not None]
    if data.group_term is not None and len(data.group_term.labels) <= most_groups:
        roles.append("groups")
    if not roles or data.kind.balances_classes:  # the default species models describe habitat alone
        return {}
    choices: list[str | None] = [None] if data.features else []
    if quick and len(roles) > 1:
        choices += roles
    return {"with": [*choices, "+".join(roles)]}
