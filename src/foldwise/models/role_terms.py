"""The derived columns that a model asks for by role, as in `with=time` or `with=coords+groups`."""

from typing import Any

from foldwise.core.data import Data
from foldwise.core.errors import InputError

ROLES = ("time", "coords", "groups")


def terms_for(value: Any, model: str, data: Data) -> tuple[str, ...]:
    """The derived columns that a value of `with` stands for."""
    roles = [] if value is None else str(value).lower().split("+")
    for role in roles:
        if role not in ROLES:
            raise InputError(f"There is no with={value}; write time, coords, groups, a sum of them, or none.")
        if getattr(data, role) is None:
            raise InputError(
                f"The model {model!r} predicts from {role}, and the table has no such column; "
                f"name it with {role}= (--{role})."
            )
    if "groups" in roles and data.group_term is None:
        raise InputError(
            f"The model {model!r} predicts from the groups, which says nothing about new ones; if new rows "
            "will come from these groups, set same_groups=True (--same-groups)."
        )
    return tuple(
        term for derivation in data.derivations if derivation.role in roles for term in derivation.terms(data)
    )
