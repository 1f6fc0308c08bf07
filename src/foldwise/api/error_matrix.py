"""A test's error matrix as a table in Python."""

from copy import deepcopy
from typing import Any

import numpy as np

from foldwise.results.result import ErrorMatrixDict, RecordedTestDict
from foldwise.tables.names import distinct
from foldwise.tables.tabular import Tabular

_OWN_COLUMNS = ("predicted", "total", "users_accuracy", "producers_accuracy")


class ErrorMatrix(Tabular):
    """Test rows in `counts`, by predicted class (down) and observed (across), in the order of `classes`.

    By class, `users_accuracy` is the share of its predictions that were right, and `producers_accuracy` the
    share of its observations that were found. Either is None where there are none. Weights play no part.
    """

    def __init__(self, matrix: ErrorMatrixDict) -> None:
        self._matrix = matrix
        self.classes = tuple(matrix["classes"])
        self.counts = np.array(matrix["counts"])
        self.users_accuracy = dict(zip(self.classes, matrix["users_accuracy"], strict=True))
        self.producers_accuracy = dict(zip(self.classes, matrix["producers_accuracy"], strict=True))

    @classmethod
    def of(cls, test: RecordedTestDict) -> "ErrorMatrix | None":
        """A test's matrix, if it has one."""
        return None if test["error_matrix"] is None else cls(test["error_matrix"])

    def to_dict(self) -> ErrorMatrixDict:
        """The matrix as strict JSON values, as a result's `test` has it."""
        return deepcopy(self._matrix)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each predicted class: its count in each observed class, and its accuracies."""
        names = distinct(map(str, self.classes), taken=_OWN_COLUMNS)
        return [
            {
                "predicted": label,
                **dict(zip(names, row, strict=True)),
                "total": sum(row),
                "users_accuracy": self.users_accuracy[label],
                "producers_accuracy": self.producers_accuracy[label],
            }
            for label, row in zip(self.classes, self._matrix["counts"], strict=True)
        ]

    def __repr__(self) -> str:
        return f"<Error matrix: {self.counts.trace():,} of {self.counts.sum():,} rows are right>"
