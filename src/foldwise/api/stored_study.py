"""A study's folder, used without the table or the script that made it."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.api.final import AllRowsError, Final, Rows, final_model, test_once
from foldwise.api.reported import Reported
from foldwise.api.row_predictions import RowPredictions
from foldwise.core.errors import InputError
from foldwise.store.folder import REPORT, UNTESTED_REPORT, StudyFolder
from foldwise.store.record import StudyRecord
from foldwise.store.stored_selection import StoredSelection
from foldwise.tables.source_rows import SourceRows

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel


class StoredStudy(Reported):
    """What `open_study` returns. Reporting fits nothing; `test` and `fit` refit from the recipe."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        folder = StudyFolder(path)
        folder.manifest()
        record = StudyRecord(folder)
        if record.selection is None:
            raise InputError("This study has no selection yet; run `foldwise select` first.")
        super().__init__(record, record.selection)
        self.report_path: Path = folder.path / REPORT
        self._latest = record.untested or record.selection

    def fit(self, rows: Rows = "training") -> "FittedModel":
        """Its model, refitted on the training rows or, once the test is opened, on "all" rows."""
        return final_model(self.record, self._selection, rows)

    def fit_to_predict(self, rows: Rows | None) -> tuple["FittedModel", str]:
        """By default from as many rows as the seal allows. With a sentence on which they were."""
        remark, by_default = "", rows is None and not self.record.is_sealed
        if by_default and self.record.selection and self.record.selection.is_format_1:
            model = self.fit()
            remark = (
                " An earlier foldwise made this study, so it predicts as then; --rows all adds its test rows."
            )
        elif by_default:
            try:
                model = self.fit("all")
                remark = " --rows training gives the model of the training rows alone."
            except AllRowsError as error:
                model, remark = self.fit(), f" It can't learn from all rows: {error.__cause__}"
        else:
            model = self.fit(rows or "training")
        return model, f"It learned from {model.learned_from}.{remark}"

    def predictions(self, table: object = None, *, test: bool = True) -> RowPredictions:
        """The held-out predictions by row and then, once it has been tested, those of the test rows.

        Give the `table` that the study was made from to add all of its columns.
        """
        selection = self._selection
        assert isinstance(selection, StoredSelection)

        def source(*, test: bool) -> SourceRows:
            if table is None or (test and selection.has_test_table):
                return selection.source_rows(test=test)
            return selection.source_rows_in(table, test=test)

        lines = RowPredictions.held_out(selection, source(test=False))
        if test and self.record.recorded_test(selection):
            return lines.followed_by(RowPredictions.tested(selection, source(test=True)))
        return lines

    def test(self, *, reopen: bool = False) -> Final:
        """Score the latest stored selection on the sealed rows, as `Study.test` does."""
        record, latest = self.record, self._latest
        if record.recorded_test(latest):
            # It needs no writing, so the folder may be read-only. But a crash may have left an old report.
            with suppress(InputError), record.locked():
                write_reports(record)
            return Final(record, latest)
        with record.locked():
            if latest not in (record.untested, record.selection):
                raise InputError("The study has had a new selection since it was opened; open it again.")
            final = test_once(record, latest, reopen=reopen)
            write_reports(record)
        self._selection = latest
        return final


def open_study(path: str | os.PathLike[str]) -> StoredStudy:
    """Open a study's folder to report, test or predict. It runs none of its author's code.

    Use it to come back to a study without its table or script, or to use one that a colleague sent.

    >>> import foldwise as fw
    >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
    >>> _ = fw.Study(kelp, path="kelp.study").evaluate(["logistic"]).select()
    >>> print(fw.open_study("kelp.study").fit().predict([[-0.5, 11.0]]))
    ['healthy']
    """
    return StoredStudy(path)


def write_reports(record: StudyRecord) -> None:
    """A page for the study's selection, and one for any that waits untested. The caller holds the lock."""
    assert record.folder is not None
    for name, selection in ((REPORT, record.selection), (UNTESTED_REPORT, record.untested)):
        if selection is None:
            (record.folder.path / name).unlink(missing_ok=True)
        else:
            Reported(record, selection).report(record.folder.path / name)
