"""What LightGBM and XGBoost would ignore, refuse or crash on, and how that is headed off."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

import numpy as np

from foldwise.models.estimators.recognising import comes_from, library_of
from foldwise.models.estimators.settings import settings_of

_REFUSED_IN_NAMES = {"lightgbm": r'[",:\[\]{}]', "xgboost": r"[\[\]<]"}


@cache
def lightgbm_spellings() -> dict[str, tuple[str, ...]]:
    """Each name of a LightGBM parameter, with all the names of that parameter."""
    from lightgbm.basic import _ConfigAliases  # it has no public list

    return {
        name: tuple(names) for names in _ConfigAliases._get_all_param_aliases().values() for name in names
    }


def spelling_in_force(step: Any, name: str) -> str:
    """The name under which a step already has this setting, since LightGBM would ignore any other."""
    if not comes_from(step, "lightgbm"):
        return name
    held = settings_of(step, deep=False)
    return next((spelling for spelling in lightgbm_spellings().get(name, ()) if spelling in held), name)


def with_accepted_names(X: Any, readers: Collection[Any]) -> Any:
    """A frame without the characters in its columns' names that these readers refuse."""
    refused = "|".join(
        pattern
        for library, pattern in _REFUSED_IN_NAMES.items()
        if any(comes_from(reader, library) for reader in readers)
    )
    if not refused:
        return X
    names = {
        name: f"{re.sub(refused, '_', name)}_{position}"
        for position, name in enumerate(X.columns)
        if isinstance(name, str) and re.search(refused, name)
    }
    if not names:
        return X
    return X.rename(names) if library_of(X) == "polars" else X.rename(columns=names)


def check_constraints(booster: Any, X: Any) -> None:
    """Refuse the monotone constraints at which LightGBM would abort the interpreter."""
    constraints = _listed(booster, "monotone_constraints")
    if not constraints:
        return
    if len(constraints) != np.shape(X)[1]:
        raise ValueError(f"monotone_constraints needs a value for each of the {np.shape(X)[1]} columns")
    categories = set(_listed(booster, "categorical_feature"))
    if library_of(X) == "pandas":
        categories |= {
            str(position)
            for position, dtype in enumerate(X.dtypes)
            if dtype.name == "category" and not dtype.ordered
        }
    for position, constraint in enumerate(constraints):
        if float(constraint) and str(position) in categories:
            raise ValueError(
                f"column {position + 1} holds categories, which have no order; make its monotone constraint 0"
            )


def _listed(booster: Any, name: str) -> list[str]:
    """The items of a LightGBM parameter that is a list, however it was named and written."""
    value = settings_of(booster, deep=False).get(spelling_in_force(booster, name))
    if value is None:
        return []
    return re.findall(r"[^\s,\[\]()]+", value) if isinstance(value, str) else list(map(str, np.ravel(value)))
