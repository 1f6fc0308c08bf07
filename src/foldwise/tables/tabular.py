"""What every result can do: show as a table, in a notebook, a frame or a file."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

from foldwise.core.printable import plain
from foldwise.core.rounding import figure
from foldwise.tables.files.writing import write_results

if TYPE_CHECKING:
    import polars as pl

MOST_RECORDS = 60


class Tabular(ABC):
    """A result that shows as a table: in a notebook, in pandas or polars, or in a file."""

    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """One dictionary per row of the table."""

    def to_polars(self) -> Any:
        """The table as a polars frame."""
        import polars as pl

        return pl.DataFrame(self.to_records(), infer_schema_length=None)

    def to_pandas(self) -> Any:
        """The table as a pandas frame; pandas must be installed."""
        import pandas as pd

        return pd.DataFrame(self.to_records())

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        """Write the table to a file.

        Args:
            path: Its ending chooses CSV, TSV or Parquet.
        """
        write_results(self.to_polars(), path)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(str(self))}</pre>{html_table(self.to_records())}'


class FrameTabular(Tabular):
    """A result that holds a polars frame, which may be long."""

    _frame: "pl.DataFrame"

    def to_polars(self) -> "pl.DataFrame":
        return self._frame.clone()

    def to_records(self) -> list[dict[str, Any]]:
        return self._frame.to_dicts()

    def to_dict(self) -> dict[str, list[Any]]:
        """Each column as a list."""
        return self._frame.to_dict(as_series=False)

    def __len__(self) -> int:
        return len(self._frame)

    def _repr_html_(self) -> str:
        return html_table(self._frame.head(MOST_RECORDS).to_dicts(), total=len(self))


def html_table(records: Sequence[Mapping[str, object]], total: int = 0) -> str:
    """Records as a table for a notebook. A long one, or the start of a `total`, is cut short and says so."""
    shown, total = records[:MOST_RECORDS], total or len(records)
    columns = list(dict.fromkeys(key for record in shown for key in record))
    head = "".join(f"<th>{_cell(column)}</th>" for column in columns)
    body = "".join(
        "<tr>" + "".join(f"<td>{_cell(record.get(column))}</td>" for column in columns) + "</tr>"
        for record in shown
    )
    more = f"<caption>The first {len(shown)} of {total:,} rows</caption>" if total > len(shown) else ""
    # The classes stop MathJax from reading $...$ as a formula.
    opening = '<table class="tex2jax_ignore mathjax_ignore">'
    return f"{opening}{more}<thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return figure(value, min(abs(value) / 100, 10))  # four digits, and whole units
    return "" if value is None else escape(plain(value))
