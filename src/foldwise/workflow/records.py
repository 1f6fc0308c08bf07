"""Results as tables: in a notebook, in pandas or polars, or in a CSV file."""

import os
from abc import ABC, abstractmethod
from typing import Any


class Records(ABC):
    @abstractmethod
    def to_records(self) -> list[dict[str, Any]]:
        """One dictionary per row of the table."""

    def to_polars(self) -> Any:
        import polars as pl

        return pl.DataFrame(self.to_records(), infer_schema_length=None)

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame(self.to_records())

    def to_csv(self, path: str | os.PathLike[str]) -> None:
        from foldwise.tables import write_results

        write_results(self.to_polars(), path)

    def _repr_html_(self) -> str:
        from html import escape

        from foldwise.report.tables import html_table

        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>{html_table(self.to_records())}'
