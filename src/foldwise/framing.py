"""Coded rows as a frame again, for estimators that select columns by name or by type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Floats

UNSEEN = "(unseen)"

ColumnType: TypeAlias = Literal["category", "numbered category", "object", "integer", "boolean"]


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

    def restore(self, X: Floats, features: Sequence[str], levels: Mapping[str, tuple[str, ...]]) -> Any:
        if self.kind == "array":
            return X
        labels = self._pandas_labels if self.kind == "pandas" else self._polars_labels
        columns = {
            name: labels(name, X[:, at], (*levels[name], UNSEEN))
            if name in levels
            else self._numbers(name, X[:, at])
            for at, name in enumerate(features)
        }
        if self.kind == "pandas":
            import pandas as pd

            return pd.DataFrame(columns)
        import polars as pl

        return pl.DataFrame(columns)

    def _numbers(self, name: str, values: Floats) -> NDArray[Any]:
        dtype = {"integer": np.int64, "boolean": np.bool_}.get(self.types.get(name, ""))
        if dtype is None or np.isnan(values).any():
            return values
        typed: NDArray[Any] = values.astype(dtype)
        return typed if np.array_equal(typed, values) else values

    def _pandas_labels(self, name: str, codes: Floats, labels: tuple[str, ...]) -> Any:
        import pandas as pd

        kind = self.types.get(name)
        if kind in ("category", "numbered category"):
            categories: Any = list(labels)
            if kind == "numbered category":
                categories = pd.to_numeric(categories[:-1]).tolist()
                categories.append(max(categories, default=0) + 1)
            whole = pd.Categorical.from_codes(np.nan_to_num(codes, nan=-1).astype(np.intp), categories)
            return whole if (codes == len(labels) - 1).any() else whole.remove_categories(categories[-1])
        # scikit-learn's imputers look for NaN, also among labels.
        text = np.where(np.isnan(codes), np.nan, _decoded(codes, labels))
        return pd.Series(text, dtype=object if kind == "object" else None)

    def _polars_labels(self, name: str, codes: Floats, labels: tuple[str, ...]) -> Any:
        import polars as pl

        dtype = pl.Categorical if self.types.get(name) == "category" else pl.String
        return pl.Series(_decoded(codes, labels).tolist(), dtype=dtype)


def _decoded(codes: Floats, labels: Sequence[Any]) -> NDArray[Any]:
    return np.array([*labels, None], dtype=object)[np.nan_to_num(codes, nan=-1).astype(np.intp)]
