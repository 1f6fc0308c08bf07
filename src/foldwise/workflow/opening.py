"""Opening the test set: scoring a selection on it once, and then learning from all rows."""

from typing import TYPE_CHECKING, Literal, TypeAlias

from foldwise.core.errors import InputError, SealError
from foldwise.prediction.all_rows import refit_on_all_rows
from foldwise.report.notes import sentences
from foldwise.results.result import strict
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel

Rows: TypeAlias = Literal["training", "all"]

NO_TEST_SET = "This study has no test set; report its estimate, or start a study with a test size above 0."


class AllRowsError(InputError):
    """The tested model can't be fitted to the other rows. Its cause says why."""


def check_testable(record: StudyRecord, analysed: Analysed, *, reopen: bool) -> None:
    if not analysed.result["rows"]["test"]:
        raise InputError(NO_TEST_SET)
    if not reopen:
        record.check_unopened(analysed)


def record_test(record: StudyRecord, analysed: Analysed, *, reopen: bool) -> None:
    """Score the selection on the test rows and record that, unless it is done. The caller holds the lock."""
    if record.recorded_test(analysed):
        return
    from foldwise.evidence.summaries import interval_bands, summarise
    from foldwise.prediction.scoring import notes_on_test, score_test  # a recorded test needs no scikit-learn
    from foldwise.selection.baseline import BaselineRule

    check_testable(record, analysed, reopen=reopen)
    metric, tuned_for = analysed.metrics()
    rows = analysed.test_rows()
    model = analysed.model()
    assert rows is not None
    record.open_test(analysed)
    baseline = BaselineRule.plain(model.training, model.fitted.candidate).as_in(analysed.result["baseline"])
    result, scored, predictions = score_test(model, rows, metric, tuned_for, baseline)
    result["notes"] = sentences(notes_on_test(model, rows))
    evidence = summarise(scored, predictions)
    if (held := result["prediction_intervals"]) and not held["reason"]:
        predicted = predictions.predicted[0]
        bounds = model.intervals_for(rows, predicted, held["level"])
        evidence["intervals"] = interval_bands(rows, predicted, bounds, held["level"])
    record.close_test(analysed, {"result": result, "evidence": strict(evidence)})


def final_model(record: StudyRecord, analysed: Analysed, rows: Rows) -> "FittedModel":
    """The model of the training rows or, once the test set has been opened, of all rows."""
    if rows not in ("training", "all"):
        raise InputError(f"A model learns from the rows 'training' or 'all', not {rows!r}.")
    if rows == "training" or not analysed.result["rows"]["test"]:
        return analysed.model()
    if record.is_sealed:
        raise SealError(
            "A model of all rows would learn from the test rows, which are still sealed; test the selection "
            "first (`foldwise test`, or study.test(selection))."
        )
    model = analysed.model()
    further = analysed.further_rows()
    assert further is not None
    try:
        return refit_on_all_rows(model, further)
    except InputError as error:
        raise AllRowsError(
            f"The model can't learn from all rows. {str(error).rstrip('.')}. For the model that was tested, "
            "use --rows training (rows='training')."
        ) from error
