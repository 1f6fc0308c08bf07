"""What a selection, a tested selection and a stored study share: a result, its plots and its report."""

import os
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.api.effects import Effects, Hypotheses
from foldwise.core.errors import InputError
from foldwise.report import text
from foldwise.report.effects import hypothesis_records
from foldwise.results.evidence import Evidence
from foldwise.results.result import CandidateDict, Result
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord, StudyStatus
from foldwise.tables.tabular import Tabular
from foldwise.workflow.opening import Rows, final_model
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
    def hypotheses(self) -> Hypotheses:
        """Each model under its label, the best first, with its difference from the chosen one."""
        return Hypotheses(hypothesis_records(self.to_dict()))

    @property
    def effects(self) -> Effects | None:
        """The chosen formula's effects in the training rows; None for a penalised or any other model."""
        result = self.to_dict()
        return Effects(result, result["effects"]) if "effects" in result else None

    def effects_from(self, rows: Rows) -> Effects:
        """The chosen formula's effects in some rows. A model without any is refused.

        Args:
            rows: "training" or, once the test is opened, "all".
        """
        from foldwise.prediction.effects import effects_of

        result = self.to_dict()
        effects = result.get("effects")
        if effects is not None and rows != "training":
            model = final_model(self._study_record, self._analysed, rows)
            effects = effects_of(model.fitted, model.training, model.seed, model.schema.dated)
        if effects is None:
            raise InputError(
                f"{result['selected']['name']} has no effects. They need a formula of linear, logistic, "
                "poisson or negbin without a penalty or other settings, such as 'poisson ~ elev', a number "
                "or two classes, and rows without missing values."
            )
        return Effects(result, effects)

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
