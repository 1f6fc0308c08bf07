"""What a check is given, and what it gives back."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from foldwise.data import Data
from foldwise.findings.wording import Result
from foldwise.folds import Folds
from foldwise.metrics import Metric
from foldwise.predictions import Predictions


@dataclass(frozen=True)
class Finding:
    """Something about the table or the result that deserves a look. Codes are stable; sentences are not."""

    code: str
    message: str
    remedy: str
    evidence: Mapping[str, Any]  # strict JSON values

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        return f"[{self.code}] {self.message} {self.remedy}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Case:
    """A selection, as the checks see it."""

    data: Data  # the training rows, with the table's other columns in `columns`
    folds: Folds
    metric: Metric
    held_out: Predictions  # of the selected candidate alone, with its threshold applied
    result: Result  # all but `findings` and `test`
    # The selected candidate's score on other rows and folds, using those of its predictors that the Data
    # still has; NaN where it can't be fitted.
    rescore: Callable[[Data, Folds], float]

    def random(self) -> np.random.Generator:
        """A fresh generator, so that no check depends on which others ran."""
        return np.random.default_rng([self.result["seed"], 7])

    def shortfall(self, score: float) -> float:
        """How far a score is from perfect, so that two can be compared as a ratio."""
        best = self.metric.bounds[1] if self.metric.better == "higher" else 0.0
        return abs(best - score) if np.isfinite(best) else np.nan
