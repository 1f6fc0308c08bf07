"""What every result can do: show as a table, in a notebook, a frame or a file."""

import os
from abc import ABC, abstractmethod
from html import escape
from typing import Any

from foldwise.report.tables import html_table
from foldwise.tables.files.writing import write_results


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
