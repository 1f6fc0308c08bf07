"""A selection together with its test."""

from copy import deepcopy
from typing import Any, cast

from foldwise import findings
from foldwise.result import Result, strict
from foldwise.store.key import TestKey
from foldwise.store.record import Record
from foldwise.workflow.reported import Reported
from foldwise.workflow.summary import Json


class Final(Reported):
    """A selection with its test: `score`, the interval from `low` to `high`, and all `metrics`."""

    def __init__(self, selection: Reported) -> None:
        self._selection = selection
        test = selection.to_dict()["test"]
        self.score, self.low, self.high = test["score"], test["low"], test["high"]
        self.metrics: dict[str, float | None] = test["metrics"]
        self.opened: int = test["opened"]

    def to_dict(self) -> Json:
        return self._selection.to_dict()

    def report_values(self) -> tuple[Json, Json]:
        return self._selection.report_values()

    def to_records(self) -> list[dict[str, Any]]:
        result = self.to_dict()
        chosen = result["candidates"][result["selected"]["index"]]["metrics"]
        return [
            {
                "metric": name,
                "training": each["train_mean"],
                "validation": each["score"],
                "test": self.metrics.get(name),
            }
            for name, each in chosen.items()
        ]


def with_test(result: Json, record: Record | None, key: TestKey | None, scoring: str) -> Json:
    """A copy of a selection's result, with its test if it has had one."""
    test = record.tested(key, scoring) if record and key else None
    result = deepcopy({**result, "test": test, "opened": record.opened if record else 0})
    result["findings"] += strict([each.to_dict() for each in findings.after_test(cast(Result, result))])
    return result
