"""The form in which an estimator takes a table, and how it is told of categories."""

from collections.abc import Iterator, Mapping
from typing import Any

from foldwise.core.framing import Form
from foldwise.models.estimators.boosters import check_constraints, with_accepted_names
from foldwise.models.estimators.recognising import (
    HISTOGRAM_BOOSTING,
    comes_from,
    extends,
    is_booster,
    is_sklearn,
    library_of,
)
from foldwise.models.estimators.release import reads_polars
from foldwise.models.estimators.settings import settings_of
from foldwise.models.estimators.structure import is_pipeline, members_of, parts, resamples, steps

_LIGHTGBM_CATEGORIES = {"categorical_feature", "cat_feature", "categorical_column", "cat_column"}


def input_form(estimator: Any, kind: str, *, categorical: bool) -> Form:
    """The form in which to give an estimator a table that came as this kind of frame."""
    readers = [reader for _, reader in _readers(estimator)]
    if kind == "array":
        return "array"
    if categorical and all(comes_from(reader, "pygam") for reader in readers):
        return "numbers"
    if kind == "polars":  # as files are too. These libraries can't read all of such a frame, or any.
        if not categorical and not any(map(_needs_names, parts(estimator))):
            return "array"
        if categorical and all(is_booster(reader) and not _needs_names(reader) for reader in readers):
            return "codes"
        if any(
            comes_from(reader, "elapid") or resamples(reader) or (categorical and is_booster(reader))
            for reader in readers
        ):
            return "pandas"
        by_type = categorical and any(extends(reader, *HISTOGRAM_BOOSTING) for reader in readers)
        if (
            by_type or any(extends(reader, "ColumnTransformer") for reader in readers)
        ) and not reads_polars():
            return "pandas"
    if categorical and any(map(_reads_category_type, readers)):
        return "categories"
    return "frame" if categorical or any(map(_may_read_names, parts(estimator))) else "array"


def category_settings(estimator: Any, form: Form, ordered: Mapping[int, bool], width: int) -> dict[str, Any]:
    """The settings that tell LightGBM and XGBoost which of the columns are categories.

    `ordered` has the position of each, and whether it is ordered: LightGBM takes those as numbers.
    """
    settings: dict[str, Any] = {}
    unordered = tuple(at for at in ordered if not ordered[at])
    for path, reader in _readers(estimator):
        if comes_from(reader, "xgboost"):
            settings[f"{path}enable_categorical"] = True
            if form == "codes" and reader.feature_types is None:
                settings[f"{path}feature_types"] = tuple("c" if at in ordered else "q" for at in range(width))
        elif (
            comes_from(reader, "lightgbm")
            and form == "codes"
            and unordered
            and not _LIGHTGBM_CATEGORIES & settings_of(reader).keys()
        ):
            settings[f"{path}categorical_column"] = unordered  # it warns of the main spelling
    return settings


def check_columns(final: Any, X: Any) -> None:
    """Refuse what would make LightGBM abort the interpreter, such as text columns in a polars frame."""
    for _, reader in _readers(final):
        if comes_from(reader, "lightgbm"):
            check_constraints(reader, X)
    if comes_from(final, "lightgbm") and library_of(X) == "polars":
        text = [
            name for name, dtype in X.schema.items() if not (dtype.is_numeric() or str(dtype) == "Boolean")
        ]
        if text:
            raise ValueError(f"LightGBM can't read the column {text[0]!r}; encode it in an earlier step")


def readable(final: Any, X: Any) -> Any:
    """The rows under names that a booster accepts, unless another part may look columns up by name."""
    if library_of(X) not in ("pandas", "polars") or any(map(_needs_names, parts(final))):
        return X
    return with_accepted_names(X, list(parts(final)))


def _readers(estimator: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """The parts that are given the table's own columns, with what their keys start with."""
    for step_path, step in steps(estimator):
        members = members_of(step)
        for name, member in members:
            yield from _readers(member, path + step_path + name)
        if not members:
            yield path + step_path, step
        if not resamples(step):
            return


def _reads_category_type(part: Any) -> bool:
    return is_booster(part) or comes_from(part, "elapid") or extends(part, *HISTOGRAM_BOOSTING)


def _may_read_names(part: Any) -> bool:
    if is_sklearn(part, "ColumnTransformer", "FunctionTransformer", *HISTOGRAM_BOOSTING):
        return True  # boosting's constraints and categories may be given by name
    return library_of(part) != "sklearn" and not is_pipeline(part)


def _needs_names(part: Any) -> bool:
    """Whether a part needs the columns' names. Some of other libraries are known not to."""
    if comes_from(part, "xgboost"):
        return isinstance(part.monotone_constraints, dict) or isinstance(part.interaction_constraints, list)
    if library_of(part) == "imblearn":
        return type(part).__name__ in ("SMOTENC", "FunctionSampler")
    return _may_read_names(part) and library_of(part) not in ("lightgbm", "pygam", "elapid")
