"""The last step: a selection is scored on the sealed rows, once."""

from typing import Any

from foldwise.errors import InputError
from foldwise.result import strict
from foldwise.store.record import StudyRecord
from foldwise.store.selection import AnySelection
from foldwise.workflow.export import Reported

NO_TEST_SET = "This study has no test set; report its estimate, or start a study with a test size above 0."


class Final(Reported):
    """A selection with its test: `score`, the interval from `low` to `high`, and all `metrics`."""

    def __init__(self, record: StudyRecord, selection: AnySelection) -> None:
        super().__init__(record, selection)
        recorded = record.recorded_test(selection)
        assert recorded is not None
        test = recorded["result"]
        self.score, self.low, self.high = test["score"], test["low"], test["high"]
        self.metrics, self.opened = dict(test["metrics"]), record.opened

    def to_records(self) -> list[dict[str, Any]]:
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


def check_testable(record: StudyRecord, selection: AnySelection, *, reopen: bool) -> None:
    if not selection.result["rows"]["test"]:
        raise InputError(NO_TEST_SET)
    if not reopen:
        record.check_unopened(selection)


def test_once(record: StudyRecord, selection: AnySelection, *, reopen: bool) -> Final:
    """Score it and record that, unless it has been done. The caller holds the lock."""
    if not record.recorded_test(selection):
        from foldwise.report.summaries import summarise
        from foldwise.selection.test_score import score_test  # a recorded test needs no scikit-learn

        check_testable(record, selection, reopen=reopen)
        metric, rows, model = selection.metric, selection.test_rows, selection.fit()
        assert rows is not None
        record.open_test(selection)
        effort = baseline.get("effort") if (baseline := selection.result["baseline"]) else None
        result, scored, predictions = score_test(model, rows, metric, selection.tuned_for, effort)
        record.close_test(selection, {"result": result, "evidence": strict(summarise(scored, predictions))})
    return Final(record, selection)
