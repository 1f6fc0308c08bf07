"""Candidates that run fits of their own inside each training set."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Self

from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.models import Candidate
from foldwise.running.work import Outcome, Progress


class SearchingCandidate(Candidate, ABC):
    """A candidate that searches inside each fold. No engine takes it whole, so it validates itself."""

    @abstractmethod
    def cross_validate(
        self, batch: Sequence[Self], data: Data, folds: Folds, progress: Progress | None
    ) -> Outcome:
        """The held-out predictions of a batch that it belongs to."""
