"""What a test is a test of: one model, on one set of test rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import numpy as np

from foldwise.core.data import Data
from foldwise.core.fingerprint import fingerprint
from foldwise.metrics import Metric, applicable
from foldwise.metrics.own import OwnMetric
from foldwise.store.folder import digest_of
from foldwise.store.row_hashes import scrambled, value_bits

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel

_TOLERANCE = 1e-4  # of the predictions' range; solvers and threads move the last digits
_STRAYS = 0.05  # the share of rows for which rounding may have broken a tie the other way


@dataclass(frozen=True, kw_only=True)
class TestKey:
    """Identifies one model on one set of test rows. A recorded test is found by a key that `matches`."""

    model: str  # the fingerprint of the estimator, its threshold and its training rows
    test_rows: str | None  # their digest; None in format 1, which kept none
    # Predictions of some training rows show what no fingerprint can: a file that is read, or a new release.
    predictions: list[float]

    @classmethod
    def of(cls, model: "FittedModel", test_rows: Data | None) -> "TestKey":
        digest = ""
        if test_rows is not None:
            keys = np.zeros(len(test_rows), dtype=np.uint64)
            for values in model.fitted.candidate.values_read(test_rows):
                for column in values.reshape(len(values), -1).T:
                    keys = scrambled(keys ^ value_bits(column.astype(np.float64)))
            digest = digest_of([int(scrambled(keys).sum()), test_rows.classes])  # a sum, so in any order
        return cls(model=model.fingerprint, test_rows=digest, predictions=model.sample_predictions)

    @classmethod
    def from_dict(cls, entry: Mapping[str, Any]) -> "TestKey":
        return cls(model=entry["key"], test_rows=entry["test_rows"], predictions=entry["predictions"])

    def to_dict(self) -> dict[str, Any]:
        return {"key": self.model, "test_rows": self.test_rows, "predictions": self.predictions}

    def matches(self, other: "TestKey") -> bool:
        same = (self.model, self.test_rows) == (other.model, other.test_rows)
        return same and agree(self.predictions, other.predictions)


def scoring_key(metric: Metric, data: Data, tuned_for: Metric | None = None) -> str:
    """A digest that tells apart the ways in which one model can be tested, as a metric's name doesn't."""
    own = (
        [fingerprint(metric.function) or uuid4().hex, metric.reads] if isinstance(metric, OwnMetric) else None
    )
    # Two costs can lead to one threshold, and a test reports only the one that it was tuned for.
    usual = tuned_for is None or tuned_for.name in [reported.name for reported in (metric, *applicable(data))]
    further = [scoring_key(tuned_for, data)] if tuned_for and not usual else []
    return digest_of([metric.name, own, int(data.positive), *further])


def agree(first: Sequence[float], second: Sequence[float]) -> bool:
    """Whether two models predicted alike, to rounding."""
    if len(first) != len(second) or not first:
        return first == second
    close = np.isclose(first, second, rtol=1e-9, atol=_TOLERANCE * np.ptp(first))
    return bool(np.mean(~close) <= _STRAYS)
