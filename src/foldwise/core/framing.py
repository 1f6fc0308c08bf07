"""Coded rows as a frame again, for estimators that select columns by name or by type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats
from foldwise.core.errors import InputError

UNSEEN = "(unseen)"

ColumnType: TypeAlias = Literal["category", "numbered category", "object", "integer", "boolean"]
Form: TypeAlias = Literal[
    "array",  # the coded rows as they are
    "codes",  # an array, with each category as its place in the column's order
    "numbers",  # the same, but categories that are numbers stay those numbers
    "frame",  # the table's own kind of frame, with its own types
    "categories",  # the same, with text as the frame's type for categories
    "pandas",  # the same, in a pandas frame whatever the table was
]


@dataclass(frozen=True)
class Framing:
    """The form that the user's table had. A column without a type is text or floating-point numbers."""

    kind: Literal["array", "pandas", "polars"] = "polars"
    types: Mapping[str, ColumnType] = field(default_factory=dict)
    categories: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # where they have their own order
    ordered: tuple[str, ...] = ()  # the columns whose categories are ranks

    def to_dict(self) -> dict[str, Any]:
        categories = {name: list(labels) for name, labels in self.categories.items()}
        order = {"categories": categories, "ordered": list(self.ordered)} if categories else {}
        return {"kind": self.kind, "types": dict(self.types), **order}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Framing":
        categories = {name: tuple(labels) for name, labels in stored.get("categories", {}).items()}
        return cls(stored["kind"], dict(stored["types"]), categories, tuple(stored.get("ordered", ())))

    def keep(self, columns: Sequence[str]) -> "Framing":
        """The form of these columns alone."""
        return Framing(
            self.kind,
            {name: self.types[name] for name in columns if name in self.types},
            {name: self.categories[name] for name in columns if name in self.categories},
            tuple(name for name in columns if name in self.ordered),
        )

    def restore(
        self, X: Floats, features: Sequence[str], levels: Mapping[str, tuple[str, ...]], form: Form = "frame"
    ) -> Any:
        """Coded rows in a form that an estimator takes. An unseen category has a label only in "frame"."""
        if self.kind == "array" or form == "array":
            return X
        if form in ("codes", "numbers"):
            X = X.copy()
            for at, name in enumerate(features):
                if name in levels:
                    numbers = _as_numbers(levels[name]) if form == "numbers" else None
                    values = self._order(name, levels[name])[1] if numbers is None else numbers
                    X[:, at] = _decoded(X[:, at], [*values, np.nan, np.nan], np.float64)
            return X
        in_pandas = self.kind == "pandas" or form == "pandas"
        library = _pandas() if in_pandas else import_module("polars")
        labelled = self._pandas_labels if in_pandas else self._polars_labels
        return library.DataFrame(
            {
                name: labelled(name, X[:, at], levels[name], form != "frame")
                if name in levels
                else self._numbers(name, X[:, at])
                for at, name in enumerate(features)
            }
        )

    def _order(self, name: str, levels: tuple[str, ...]) -> tuple[list[str], list[int]]:
        """A column's categories in their order, and each level's place among them."""
        labels = list(self.categories.get(name, ()))
        numbers = _as_numbers(levels)
        place = {_plain(label): at for at, label in enumerate(labels)}
        place |= {label: at for at, label in enumerate(labels)}
        places = {level: place.get(level, place.get(_plain(level))) for level in levels}
        for level in levels if numbers is None else sorted(levels, key=float):
            if places[level] is None:
                places[level] = len(labels)
                labels.append(level)
        return labels, [places[level] or 0 for level in levels]

    def _numbers(self, name: str, values: Floats) -> NDArray[Any]:
        dtype = {"integer": np.int64, "boolean": np.bool_}.get(self.types.get(name, ""))
        if dtype is None or np.isnan(values).any():
            return values
        typed: NDArray[Any] = values.astype(dtype)
        return typed if np.array_equal(typed, values) else values

    def _categories(
        self, name: str, codes: Floats, levels: tuple[str, ...], *, drop_unseen: bool
    ) -> tuple[list[str], NDArray[Any]]:
        """The categories in their order, and each row's place among them; -1 where it is missing."""
        labels, places = self._order(name, levels)
        unseen = not drop_unseen and (codes == len(levels)).any()
        rows = _decoded(codes, [*places, len(labels) if unseen else -1, -1], np.intp)
        return [*labels, UNSEEN] if unseen else labels, rows

    def _pandas_labels(self, name: str, codes: Floats, levels: tuple[str, ...], as_category: bool) -> Any:
        pd = _pandas()
        kind = self.types.get(name)
        if not as_category and kind not in ("category", "numbered category"):
            # scikit-learn's imputers look for NaN, also among labels.
            text = _decoded(codes, [*levels, UNSEEN, np.nan], object)
            return pd.Series(text, dtype=object if kind == "object" else None)
        labels, rows = self._categories(name, codes, levels, drop_unseen=as_category)
        categories: list[Any] = labels
        if kind == "numbered category":
            categories = pd.to_numeric([label for label in labels if label != UNSEEN]).tolist()
            if UNSEEN in labels:
                categories.append(max(categories, default=0) + 1)
        return pd.Categorical.from_codes(rows, categories, ordered=name in self.ordered)

    def _polars_labels(self, name: str, codes: Floats, levels: tuple[str, ...], as_category: bool) -> Any:
        import polars as pl

        if as_category or name in self.categories:
            labels, rows = self._categories(name, codes, levels, drop_unseen=as_category)
            return pl.Series(np.array([*labels, None], dtype=object)[rows].tolist(), dtype=pl.Enum(labels))
        dtype = pl.Categorical if self.types.get(name) == "category" else pl.String
        return pl.Series(_decoded(codes, [*levels, UNSEEN, None], object).tolist(), dtype=dtype)


def _decoded(codes: Floats, values: Sequence[Any], dtype: Any) -> NDArray[Any]:
    """Each code's entry in `values`, whose last is for missing ones."""
    return np.array(values, dtype=dtype)[np.nan_to_num(codes, nan=-1).astype(np.intp)]


def _as_numbers(labels: Sequence[str]) -> list[float] | None:
    try:
        return [float(label) for label in labels]
    except ValueError:
        return None


def _plain(label: str) -> str:
    """A key to match a label by, since reading may trim it, change its case, or write 1.0 as 1."""
    return str(_as_numbers([label]) or " ".join(label.split()).casefold())


def _pandas() -> Any:
    try:
        return import_module("pandas")
    except ImportError:
        raise InputError(
            "This model takes its rows as a pandas frame; install it with: pip install pandas"
        ) from None
