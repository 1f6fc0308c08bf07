"""A stored model's scores on new labelled rows."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

from foldwise.api.error_matrix import ErrorMatrix
from foldwise.core.printable import plain
from foldwise.report import lookups, new_rows
from foldwise.results.result import Result, TestDict
from foldwise.tables.tabular import Tabular


class NewScore(Tabular, Mapping[str, Any]):
    """What a stored study's `score` returns: the keys of a result's `test`, the main ones as attributes too.

    `holds` is False if the `score` is worse than the study's estimate by more than chance explains.
    """

    def __init__(self, result: Result, scores: TestDict, learned_from: str) -> None:
        self._result = result
        self._scores = scores
        self.learned_from = learned_from
        self.score = scores["score"]
        self.low = scores["low"]
        self.high = scores["high"]
        self.baseline = scores["baseline"]
        self.bias = scores["bias"]
        self.holds = scores["holds"]
        self.metrics = dict(scores["metrics"])
        self.error_matrix = ErrorMatrix.of(scores)

    def to_dict(self) -> TestDict:
        """The scores as strict JSON values, as `foldwise score --json` prints them."""
        return deepcopy(self._scores)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each metric, with its score in validation and on the new rows."""
        validated = lookups.chosen(self._result)["metrics"]
        return [
            {
                "metric": name,
                "validation": validated[name]["score"] if name in validated else None,
                "new": score,
            }
            for name, score in self.metrics.items()
        ]

    def __getitem__(self, key: str) -> Any:
        return dict(self.to_dict())[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._scores)

    def __len__(self) -> int:
        return len(self._scores)

    def __repr__(self) -> str:
        return "\n".join(map(plain, new_rows.verdict(self._result, self._scores, self.learned_from)))
