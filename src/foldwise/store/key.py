"""What a test is a test of: one model, on one set of test rows."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

_TOLERANCE = 1e-4  # of the predictions' range; solvers and threads move the last digits
_STRAYS = 0.05  # the share of rows for which rounding may have broken a tie the other way


@dataclass(frozen=True, kw_only=True)
class TestKey:
    """A recorded test is returned only for a key that `matches` its own."""

    model: str  # the fingerprint of the estimator, its threshold and its training rows
    test_rows: str | None  # their digest; None in an opening from format 1, which kept none
    # Of some training rows. They show what no fingerprint can: a file that the model reads, or a new release.
    predictions: list[float]

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any]) -> "TestKey":
        return cls(model=entry["key"], test_rows=entry["test_rows"], predictions=entry["predictions"])

    def to_dict(self) -> dict[str, Any]:
        return {"key": self.model, "test_rows": self.test_rows, "predictions": self.predictions}

    def matches(self, other: "TestKey") -> bool:
        same = (self.model, self.test_rows) == (other.model, other.test_rows)
        return same and agree(self.predictions, other.predictions)


def agree(first: list[float], second: list[float]) -> bool:
    """Whether two models predicted alike, to rounding."""
    if len(first) != len(second) or not first:
        return first == second
    close = np.isclose(first, second, rtol=1e-9, atol=_TOLERANCE * np.ptp(first))
    return bool(np.mean(~close) <= _STRAYS)
