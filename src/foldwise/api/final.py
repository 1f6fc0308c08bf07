"""The last step: a selection is scored on the sealed rows, once."""

from typing import Any

from foldwise.api.error_matrix import ErrorMatrix
from foldwise.api.reported import Reported
from foldwise.api.row_predictions import RowPredictions
from foldwise.store.analysed import Analysed
from foldwise.store.record import StudyRecord


class Final(Reported):
    """A selection with its test: `score`, the interval from `low` to `high`, and all `metrics`.

    `Study.test` returns one. Use it for the figures and the report that you publish. For classes,
    `error_matrix` counts the test rows by predicted and observed class.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> study = fw.Study(kelp)
        >>> final = study.test(study.evaluate(["logistic"]).select())
        >>> final.low < final.score < final.high
        True
        >>> final.report("kelp.html").name
        'kelp.html'
    """

    def __init__(self, record: StudyRecord, analysed: Analysed) -> None:
        super().__init__(record)
        self._tested = analysed
        recorded = record.recorded_test(analysed)
        assert recorded is not None
        test = recorded["result"]
        self.score, self.low, self.high = test["score"], test["low"], test["high"]
        self.metrics = dict(test["metrics"])
        self.error_matrix = ErrorMatrix.of(test)
        self.opened = record.opened

    @property
    def _analysed(self) -> Analysed:
        return self._tested

    def predictions(self) -> RowPredictions:
        """Each test row's prediction by the model that was tested, with the table's own columns."""
        return RowPredictions.tested(self._tested, self._tested.test_cells())

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each metric, with the training, validation and test scores."""
        result = self._tested.result
        return [
            {
                "metric": name,
                "training": scores["train_mean"],
                "validation": scores["score"],
                "test": self.metrics.get(name),
            }
            for name, scores in result["candidates"][result["selected"]["index"]]["metrics"].items()
        ]
