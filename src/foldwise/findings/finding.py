"""What a check is given, and what it gives back."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.forecasts import rows_behind
from foldwise.core.predictions import Predictions
from foldwise.core.streams import Stream
from foldwise.metrics import Metric
from foldwise.results.result import FindingDict, strict


@dataclass(frozen=True)
class Finding:
    """Something about the table or the result that deserves a look. Codes are stable; sentences are not."""

    code: str
    message: str
    remedy: str
    evidence: dict[str, Any]  # strict JSON values

    def to_dict(self) -> FindingDict:
        return {
            "code": self.code,
            "message": self.message,
            "remedy": self.remedy,
            "evidence": strict(self.evidence),
        }

    def __str__(self) -> str:
        return f"[{self.code}] {self.message} {self.remedy}"


@dataclass(frozen=True, eq=False, kw_only=True)
class ValidatedModel:
    """The selected candidate's held-out predictions, with the rows and folds that they came from."""

    data: Data  # the training rows, with the table's other columns in `columns`
    folds: Folds
    metric: Metric
    seed: int
    held_out: Predictions  # of this candidate alone, with its threshold applied
    is_baseline: bool  # it reads no predictor, whatever it was called
    overdispersion: float | None = None  # of the counts about a Poisson model's final fit, if it is clear

    @cached_property
    def rows(self) -> Data:
        """The table's rows, each once, though `data` may hold several forecasts of each."""
        return rows_behind(self.data)

    def random(self) -> np.random.Generator:
        """A fresh generator, so that no check depends on which others ran."""
        return Stream.FINDINGS.generator(self.seed)

    def shortfall(self, score: float) -> float:
        """How far a score is from perfect, so that two can be compared as a ratio."""
        best = self.metric.bounds[1] if self.metric.better == "higher" else 0.0
        return abs(best - score) if np.isfinite(best) else np.nan
