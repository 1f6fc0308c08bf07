"""What can be done with any result: show it as a table, plot it, or write its report."""

import os
from abc import ABC, abstractmethod
from copy import deepcopy
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise import findings
from foldwise.core.atomic_writes import replacing
from foldwise.core.errors import InputError, listing
from foldwise.report import text
from foldwise.report.tables import html_table
from foldwise.results.evidence import Evidence
from foldwise.results.result import CandidateDict, Result
from foldwise.store.record import StudyRecord
from foldwise.store.stored_selection import AnySelection
from foldwise.tables import write_results

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        """Write the table to a file, whose ending chooses CSV, TSV or Parquet."""
        write_results(self.to_polars(), path)

    def _repr_html_(self) -> str:
        return f'<pre style="white-space: pre-wrap">{escape(repr(self))}</pre>{html_table(self.to_records())}'


class Reported(Tabular):
    """A selection's result, with whatever test its study has recorded for it."""

    def __init__(self, record: StudyRecord, selection: AnySelection) -> None:
        self.record, self._selection = record, selection

    def to_dict(self) -> Result:
        """The result as strict JSON values, as `--json` prints it."""
        record, untested = self.record, self._selection.result
        test, opened = record.recorded_test(self._selection), record.opened
        result: Result = {**untested, "test": test and {**test["result"], "opened": opened}, "opened": opened}
        result = deepcopy(result)
        result["findings"] += [each.to_dict() for each in findings.after_test(result)]
        if others := record.openings_elsewhere:
            result["notes"].append(
                f"These test rows have also been opened by {listing(others)}, in the same folder."
            )
        return result

    def report_values(self) -> tuple[Result, Evidence]:
        """The result, and the numbers that its plots are drawn from."""
        result, test = self.to_dict(), self.record.recorded_test(self._selection)
        return result, {**self._selection.evidence, "test": test and test["evidence"]}

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes for this result."""
        from foldwise.report.plots import available

        return available(*self.report_values())

    def plot(self, name: str) -> "Figure":
        """One of `plots`, as a matplotlib figure to restyle or save."""
        from foldwise.report.plots import figure

        return figure(name, *self.report_values())

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write one self-contained HTML page, and return its path."""
        from foldwise.report import page

        target = Path(path).expanduser()
        if target.suffix.lower() not in (".html", ".htm"):
            raise InputError(
                f"The report is a web page, but {str(path)!r} is not named like one; end it in .html."
            )
        content = page.render(*self.report_values()).encode()
        try:
            with replacing(target) as file:
                file.write(content)
        except OSError as error:
            raise InputError(
                f"Can't write {str(path)!r} ({error.strerror}); choose another place."
            ) from error
        return target

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each candidate, with its score by each metric."""
        return candidate_records(self._selection.result["candidates"])

    def __repr__(self) -> str:
        return text.verdict(self.to_dict())


def candidate_records(candidates: list[CandidateDict]) -> list[dict[str, Any]]:
    """A row for each candidate, with a column for each metric's headline score."""
    return [
        {"name": each["name"], "model": each["model"], "engine": each["engine"]}
        | {name: metric["score"] for name, metric in each["metrics"].items()}
        for each in candidates
    ]
