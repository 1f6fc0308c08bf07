"""A study's latest selection: storing it, and using it without the table or script that made it."""

import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from foldwise.errors import InputError
from foldwise.framing import Framing
from foldwise.metrics import get_metric
from foldwise.metrics.own import OwnMetric
from foldwise.store.folder import StudyFolder
from foldwise.store.key import TestKey
from foldwise.store.record import Record
from foldwise.store.rows import get_data, put_data
from foldwise.workflow.final import Final, with_test
from foldwise.workflow.reported import Reported
from foldwise.workflow.summary import Json

if TYPE_CHECKING:  # these load scikit-learn, which a report can do without
    from foldwise.geometry.applicability import Applicability
    from foldwise.workflow.finalist import Finalist
    from foldwise.workflow.fitted import FittedModel
    from foldwise.workflow.selection import Selection

REPORT = "report.html"


def selection_entry(folder: StudyFolder, selection: "Selection") -> Json:
    """Store the selection's files, and return the manifest's entry for it."""
    finalist, area = selection.finalist, selection.applicability
    result, evidence = selection.full_result, selection.evidence
    test = selection.context.division.test_rows(finalist.used)
    return {
        **selection.key.to_dict(),
        "scoring": selection.scoring,
        "predictors": list(selection.trial.data.features),
        "recipe": finalist.candidate.to_recipe(),
        "threshold": finalist.threshold,
        "seed": selection.trial.seed,
        "frame": finalist.data.framing.to_dict(),
        "own_metric": isinstance(selection.choice.metric, OwnMetric),
        "area": area and {"threshold": area.threshold, "weights": selection.importance_weights},
        "result": folder.put_json("result", result),
        "evidence": folder.put_json("evidence", evidence),
        "train": put_data(folder, "train", finalist.used),
        "test": None if test is None else put_data(folder, "test", test),
    }


class StoredStudy(Reported):
    """What `open_study` returns. Reporting fits nothing; `test` and `fit` refit from the recipe."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._folder = StudyFolder(path)
        self._folder.manifest()
        self._record = Record(self._folder)
        self._entry = self._record.selection
        self._keys: tuple[TestKey, str] = TestKey.from_dict(self._entry), self._entry["scoring"]

    @property
    def report_path(self) -> Path:
        return self._folder.path / REPORT

    def to_dict(self) -> Json:
        return with_test(self._result, self._record, *self._keys)

    def report_values(self) -> tuple[Json, Json]:
        evidence = self._folder.get_json(self._entry["evidence"])
        return self.to_dict(), {**evidence, "test": self._record.test_evidence(*self._keys)}

    def fit(self) -> "FittedModel":
        from foldwise.workflow.fitted import FittedModel

        return FittedModel(
            self._finalist.fitted, self._entry["threshold"], self._area, self._entry["predictors"]
        )

    def test(self, *, reopen: bool = False) -> Final:
        """Score the stored selection on the sealed rows, as `Study.test` does."""
        if self._record.tested(*self._keys):
            with suppress(
                InputError
            ):  # a recorded result needs no writing; a crash may have left an old report
                self._test(reopen=reopen)
        else:
            self._test(reopen=reopen)
        return Final(self)

    def _test(self, *, reopen: bool) -> None:
        entry, record = self._entry, self._record
        with record.editing():
            if not record.holds(entry):
                raise InputError("The study has had a new selection since it was opened; open it again.")
            if not record.tested(*self._keys):
                name = self._result["metric"]
                if entry["own_metric"]:
                    raise InputError(
                        f"This selection was made by your own metric {name!r}, and a study never stores "
                        "code; test it in Python, with study.test(selection)."
                    )
                rows = entry["test"] and get_data(self._folder, entry["test"])
                metric = get_metric(name, self._finalist.data)
                self._finalist.test(rows, metric, *self._keys, record, reopen=reopen)
            self.report(self.report_path)

    @cached_property
    def _result(self) -> Json:
        return dict(self._folder.get_json(self._entry["result"]))

    @cached_property
    def _finalist(self) -> "Finalist":
        from foldwise.models import Candidate
        from foldwise.running import RunSettings
        from foldwise.workflow.finalist import Finalist

        entry = self._entry
        data = replace(get_data(self._folder, entry["train"]), framing=Framing.from_dict(entry["frame"]))
        settings = RunSettings(seed=entry["seed"])
        return Finalist(Candidate.from_recipe(entry["recipe"], data), entry["threshold"], data, settings)

    def _area(self) -> "Applicability | None":
        stored = self._entry["area"]
        area = stored and self._finalist.area(None, stored["weights"])
        return area and replace(area, training_index=np.array([stored["threshold"]]))


def open_study(path: str | os.PathLike[str]) -> StoredStudy:
    """Open a study's folder to report, test or predict. It runs none of its author's code."""
    return StoredStudy(path)
