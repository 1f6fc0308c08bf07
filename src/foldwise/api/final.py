"""The last step: a selection is scored on the sealed rows, once."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from foldwise.api.reported import Reported
from foldwise.api.row_predictions import RowPredictions
from foldwise.core.errors import InputError, SealError
from foldwise.prediction.all_rows import refit_on_all_rows
from foldwise.results.result import strict
from foldwise.store.record import StudyRecord
from foldwise.store.stored_selection import AnySelection

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel

Rows: TypeAlias = Literal["training", "all"]

NO_TEST_SET = "This study has no test set; report its estimate, or start a study with a test size above 0."


class AllRowsError(InputError):
    """The tested model can't be fitted to the other rows. Its cause says why."""


class Final(Reported):
    """A selection with its test: `score`, the interval from `low` to `high`, and all `metrics`.

    `Study.test` returns one. Use it for the figures and the report that you publish.

    >>> import foldwise as fw
    >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
    >>> study = fw.Study(kelp)
    >>> final = study.test(study.evaluate(["logistic"]).select())
    >>> final.low < final.score < final.high
    True
    >>> final.report("kelp.html").name
    'kelp.html'
    """

    def __init__(self, record: StudyRecord, selection: AnySelection) -> None:
        super().__init__(record, selection)
        recorded = record.recorded_test(selection)
        assert recorded is not None
        test = recorded["result"]
        self.score, self.low, self.high = test["score"], test["low"], test["high"]
        self.metrics, self.opened = dict(test["metrics"]), record.opened

    def predictions(self) -> RowPredictions:
        """Each test row's prediction by the model that was tested, with the table's own columns."""
        return RowPredictions.tested(self._selection)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each metric, with the training, validation and test scores."""
        result = self._selection.result
        return [
            {
                "metric": name,
                "training": each["train_mean"],
                "validation": each["score"],
                "test": self.metrics.get(name),
            }
            for name, each in result["candidates"][result["selected"]["index"]]["metrics"].items()
        ]


def final_model(record: StudyRecord, selection: AnySelection, rows: Rows) -> "FittedModel":
    if rows not in ("training", "all"):
        raise InputError(f"A model learns from the rows 'training' or 'all', not {rows!r}.")
    if rows == "training" or not selection.result["rows"]["test"]:
        return selection.fit()
    if record.is_sealed:
        raise SealError(
            "A model of all rows would learn from the test rows, which are still sealed; test the selection "
            "first (`foldwise test`, or study.test(selection))."
        )
    model, further = selection.fit(), selection.further_rows
    assert further is not None
    try:
        return refit_on_all_rows(model, further)
    except InputError as error:
        raise AllRowsError(
            f"The model can't learn from all rows. {str(error).rstrip('.')}. For the model that was tested, "
            "use --rows training (rows='training')."
        ) from error


def check_testable(record: StudyRecord, selection: AnySelection, *, reopen: bool) -> None:
    if not selection.result["rows"]["test"]:
        raise InputError(NO_TEST_SET)
    if not reopen:
        record.check_unopened(selection)


def test_once(record: StudyRecord, selection: AnySelection, *, reopen: bool) -> Final:
    """Score it and record that, unless it has been done. The caller holds the lock."""
    if not record.recorded_test(selection):
        from foldwise.evidence.summaries import interval_bands, summarise
        from foldwise.prediction.scoring import score_test  # a recorded test needs no scikit-learn

        check_testable(record, selection, reopen=reopen)
        metric, rows, model = selection.metric, selection.test_rows, selection.fit()
        assert rows is not None
        record.open_test(selection)
        effort = baseline.get("effort") if (baseline := selection.result["baseline"]) else None
        result, scored, predictions = score_test(model, rows, metric, selection.tuned_for, effort)
        evidence = summarise(scored, predictions)
        if (held := result["prediction_intervals"]) and not held["reason"]:
            predicted, level = predictions.predicted[0], held["level"]
            bounds = model.intervals_for(rows, predicted, level)
            evidence["intervals"] = interval_bands(rows, predicted, bounds, level)
        record.close_test(selection, {"result": result, "evidence": strict(evidence)})
    return Final(record, selection)
