"""All that foldwise takes from scikit-learn without a public name. The loss of any costs only speed."""

from collections.abc import Callable
from contextlib import suppress
from copy import deepcopy
from functools import cache
from importlib import import_module
from typing import Any

from foldwise.models.estimators.release import is_checked

CALLBACKS = "_skl_callbacks"
CONSTRAINTS = "_parameter_constraints"
HELD_ROWS, HELD_TARGETS = "_fit_X", "_y"
INDEXING = "sklearn.utils._safe_indexing"
MAKE_CONSTRAINT = "sklearn.utils._param_validation.make_constraint"
RESPONSE_METHOD, SCORE_FUNCTION = "_response_method", "_score_func"
VALIDATE_SETTINGS = "_validate_params"


def accepts(kind: Any, key: str, value: Any) -> bool:
    """Whether a setting is sure to pass scikit-learn's checks, which only fitting would otherwise run."""
    checks = _checks(kind, key)
    return checks is None or any(check(value) for check in checks)


@cache
def _checks(kind: type[Any], key: str) -> list[Callable[[Any], bool]] | None:
    """scikit-learn's checks of a setting, one of which a value must pass.

    The list is empty if they can't be read, and None if any value will do.
    """
    if not hasattr(kind, CONSTRAINTS):
        return [] if kind.__module__.startswith("sklearn.") else None
    try:
        stated = getattr(kind, CONSTRAINTS).get(key, "no_validation")
        if stated == "no_validation":
            return None
        return [_imported(MAKE_CONSTRAINT)(constraint).is_satisfied_by for constraint in stated]
    except (AttributeError, TypeError, ValueError):
        return []


def validated(search: Any) -> bool:
    """Raise scikit-learn's own error for a search's bad settings. False if they couldn't be checked."""
    validate = getattr(search, VALIDATE_SETTINGS, None)
    if validate is not None:
        validate()
    return validate is not None


def scorer_parts(scorer: Any) -> tuple[list[str], Any] | None:
    """The methods that a scorer tries on an estimator, and its metric."""
    methods, metric = getattr(scorer, RESPONSE_METHOD, None), getattr(scorer, SCORE_FUNCTION, None)
    if methods is None or metric is None:
        return None
    return [methods] if isinstance(methods, str) else list(methods), metric


def rows_held(neighbours: Any) -> tuple[Any, Any] | None:
    """The training rows of fitted nearest neighbours, and their values or positions in `classes_`."""
    held = vars(neighbours)
    known = is_checked() and {HELD_ROWS, HELD_TARGETS} <= held.keys()
    return (held[HELD_ROWS], held[HELD_TARGETS]) if known else None


def has_callbacks(estimator: Any) -> bool:
    return bool(getattr(estimator, CALLBACKS, None))


def take(X: Any, positions: Any, *, axis: int = 0) -> Any:
    """Some rows or columns of a frame, a sparse matrix or a list."""
    if indexing := _imported(INDEXING):
        return indexing(X, positions, axis=axis)
    if isinstance(X, list | tuple):
        return [X[position] for position in positions]
    cells = getattr(X, "iloc", X)
    return cells[:, positions] if axis else cells[positions]


@cache
def _imported(path: str) -> Any:
    module, _, name = path.rpartition(".")
    with suppress(ImportError):
        return getattr(import_module(module), name, None)
    return None


# Predictions depend on the next two, so their names are learned from what the public methods leave behind.


def states_requests(part: Any) -> bool:
    """Whether `set_fit_request` or its like has been called."""
    return (
        not _left_by("set_fit_request", sample_weight=True).keys().isdisjoint(getattr(part, "__dict__", ()))
    )


def output_setting(estimator: Any) -> str | None:
    """What `set_output` was given, if it was called."""
    held = getattr(estimator, "__dict__", {})
    for output in ("default", "pandas", "polars"):
        left = output_attributes(output)
        if left and all(held.get(name) == value for name, value in left.items()):
            return output
    return None


def restore_output_setting(estimator: Any, output: str) -> None:
    vars(estimator).update(deepcopy(output_attributes(output)))  # `set_output` would overrule its steps' own


def output_attributes(output: str = "default") -> dict[str, Any]:
    return _left_by("set_output", transform=output)


@cache
def _left_by(method: str, **arguments: Any) -> dict[str, Any]:
    from sklearn import config_context
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler()
    before = set(vars(scaler))
    with config_context(enable_metadata_routing=True):
        getattr(scaler, method)(**arguments)
    return {name: value for name, value in vars(scaler).items() if name not in before}
