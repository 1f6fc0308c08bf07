"""Opening the test set: scoring a selection on it once, and then learning from all rows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from foldwise.core.arrays import Bools
from foldwise.core.data import Data
from foldwise.core.errors import InputError, SealError
from foldwise.core.notes import Note
from foldwise.core.predictions import Predictions
from foldwise.inference.agreement import at_other_leads, estimate_holds
from foldwise.prediction.all_rows import FurtherRows, refit_on_all_rows
from foldwise.prediction.wild_rows import wild_rows
from foldwise.report.notes import sentences
from foldwise.results.result import FurtherDict, LeftOutDict, RecordedTestDict, WildRowDict, strict
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel

Rows: TypeAlias = Literal["training", "all"]

NO_TEST_SET = "This study has no test set; report its estimate, or start a study with a test size above 0."
NO_FORECASTS = (
    "None of these rows lies within the horizon after an observation of its series, from the model's origin "
    "on; give the rows that follow the study's own."
)
_MOST_NAMED = 3  # wild rows
_MOST_SLIPS = 0.1  # as a share of the rows


class AllRowsError(InputError):
    """The tested model can't be fitted to the other rows. Its cause says why."""


def check_testable(record: StudyRecord, analysed: Analysed, *, reopen: bool) -> None:
    """Refuse a study without test rows, or a second selection unless the test set is to be reopened."""
    if not analysed.result["rows"]["test"]:
        raise InputError(NO_TEST_SET)
    if not reopen:
        record.check_unopened(analysed)


def record_test(record: StudyRecord, analysed: Analysed, *, reopen: bool) -> None:
    """Score the selection on the test rows and record that, unless it is done. The caller holds the lock."""
    if not record.recorded_test(analysed):
        check_testable(record, analysed, reopen=reopen)
        _score_test_rows(record, analysed)
    check_further_rows(record, analysed)


def check_further_rows(record: StudyRecord, analysed: Analysed) -> None:
    """Once a selection is tested, score the other rows too, since the model of all rows learns from them."""
    if analysed.has_test_table or not record.recorded_test(analysed) or record.recorded_further(analysed):
        return
    model = analysed.model()
    further = analysed.further_rows()
    assert further is not None
    wild = wild_rows(model, further.as_new_rows(model.training))
    named: list[WildRowDict] = [
        {"row": None if further.row_numbers is None else further.row_numbers[row], **wild[row]}
        for row in list(wild)[:_MOST_NAMED]
    ]
    left_out = list(_left_out_scores(analysed, further, list(wild)))
    record.record_further(analysed, strict(FurtherDict(left_out=left_out, wild=named, wild_count=len(wild))))


def score_rows(
    analysed: Analysed,
    model: "FittedModel",
    rows: Data,
    *,
    within_units: bool = False,
    part_of_map: bool = False,
) -> tuple[RecordedTestDict, Data, Predictions]:
    """A model's scores by the selection's metrics, beside its baseline's; and what to plot."""
    from foldwise.prediction.scoring import notes_on_test, score_test  # a recorded test needs no scikit-learn
    from foldwise.selection.baseline import BaselineRule

    rows = model.to_score(rows)
    baseline = BaselineRule.plain(model.training, model.fitted.candidate).as_in(analysed.result["baseline"])
    result, scored, predictions = score_test(
        model, rows, *analysed.metrics(), baseline, within_units=within_units, part_of_map=part_of_map
    )
    notes = notes_on_test(model, rows)
    if rows.ahead and (expected := at_other_leads(analysed.result, analysed.metrics()[0], rows.ahead.lead)):
        result["at_these_leads"] = expected
        notes.append(Note("other-leads", mean=float(rows.ahead.lead.mean())))
    result["notes"] = sentences(notes)
    return result, scored, predictions


def default_rows(record: StudyRecord, analysed: Analysed) -> Rows:
    """All rows once the test is opened, unless it is a separate table: that must stay fit to check a map."""
    # A forecast starts from the latest observations, so it needs the test table's too.
    is_kept_apart = analysed.has_test_table and "forecast" not in analysed.result
    return "training" if record.is_sealed or is_kept_apart else "all"


def _left_out_scores(analysed: Analysed, further: FurtherRows, wild: list[int]) -> Iterator[LeftOutDict]:
    """Rows after the test period are scored apart, so that a bad new season isn't lost among the rest."""
    if further.is_test is None or further.is_test.all():
        return
    model = analysed.model()
    rows = further.as_new_rows(model.training)
    is_wild = np.isin(np.arange(len(rows)), wild)
    is_later = np.zeros(len(rows), dtype=bool)
    if rows.time is not None and analysed.result["question"]["dates"] == "later":
        is_later = rows.time > rows.time[further.is_test].max()
    parts: dict[Literal["later", "beside"], Bools] = {"later": is_later, "beside": ~is_later}
    for part, is_in_part in parts.items():
        some = np.flatnonzero(is_in_part & ~further.is_test)
        # A few wild rows are slips, but many are a change that the score must show.
        if is_wild[some].sum() <= min(len(some) - 1, max(1, _MOST_SLIPS * len(some))):
            some = some[~is_wild[some]]
        if len(some) and len(scored := model.to_score(rows, some)):
            scores = score_rows(analysed, model, scored, within_units=True, part_of_map=True)[0]
            yield {**scores, "part": part, "holds": estimate_holds(scores, analysed.result)}


def _score_test_rows(record: StudyRecord, analysed: Analysed) -> None:
    from foldwise.evidence.series import series_panels
    from foldwise.evidence.summaries import interval_bands, summarise
    from foldwise.prediction.forecast_model import ForecastModel

    analysed.metrics()  # one that can't be had must not count as an opening
    rows = analysed.test_rows()
    model = analysed.model()
    assert rows is not None
    rows = model.to_score(rows)
    if not len(rows):
        raise InputError(NO_FORECASTS)
    record.open_test(analysed)
    result, scored, predictions = score_rows(analysed, model, rows, part_of_map=not analysed.has_test_table)
    evidence = summarise(scored, predictions)
    if (held := result["prediction_intervals"]) and not held["reason"]:
        predicted = predictions.predicted[0]
        bounds = model.intervals_for(rows, predicted, held["level"])
        evidence["intervals"] = interval_bands(rows, predicted, bounds, held["level"])
    if isinstance(model, ForecastModel):
        final: FittedModel = model
        with suppress(InputError):
            final = final_model(record, analysed, "all")
        evidence["series"] = series_panels(final, scored, predictions)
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
