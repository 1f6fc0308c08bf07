"""What a selection, a tested selection and a stored study share: a result, its plots and its report."""

import os
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.report import text
from foldwise.results.evidence import Evidence
from foldwise.results.result import CandidateDict, Result
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord, StudyStatus
from foldwise.tables.tabular import Tabular
from foldwise.workflow.reporting import current_evidence, current_result, write_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Reported(Tabular):
    """A selection's result, with whatever test its study has recorded for it."""

    def __init__(self, record: StudyRecord) -> None:
        self._study_record = record

    @property
    @abstractmethod
    def _analysed(self) -> Analysed: ...

    @property
    def status(self) -> StudyStatus:
        """Where its study is kept, and what else that holds."""
        return self._study_record.status

    def to_dict(self) -> Result:
        """The result as strict JSON values, as `--json` prints it."""
        return current_result(self._study_record, self._analysed)

    def report_values(self) -> tuple[Result, Evidence]:
        """The result, and the numbers that its plots are drawn from."""
        return self.to_dict(), current_evidence(self._study_record, self._analysed)

    @property
    def plots(self) -> list[str]:
        """The names that `plot` takes for this result."""
        from foldwise.report.plots import available

        return available(*self.report_values())

    def plot(self, name: str) -> "Figure":
        """One of the report's plots, as a matplotlib figure to restyle or save.

        Args:
            name: One of `plots`.
        """
        from foldwise.report.plots import figure

        return figure(name, *self.report_values())

    def report(self, path: str | os.PathLike[str]) -> Path:
        """Write the report as one self-contained HTML page, and return its path.

        Args:
            path: The file to write.
        """
        return write_report(*self.report_values(), path)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each candidate, with its score by each metric."""
        return candidate_records(self._analysed.result["candidates"])

    def __str__(self) -> str:
        return text.verdict(self.to_dict())

    def __repr__(self) -> str:
        return str(self)


def candidate_records(candidates: list[CandidateDict]) -> list[dict[str, Any]]:
    """A row for each candidate, with a column for each metric's headline score."""
    return [
        {"name": candidate["name"], "model": candidate["model"], "engine": candidate["engine"]}
        | {name: metric["score"] for name, metric in candidate["metrics"].items()}
        for candidate in candidates
    ]
