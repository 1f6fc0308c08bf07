"""The folds that the Data's roles call for."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.checks import check_count
from foldwise.core.data import Data, HasData, as_data
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.geometry.points import Points
from foldwise.splitters import within_groups
from foldwise.splitters.copies import DISTINCT_ROW, TOGETHER, find_copies, with_copies_grouped
from foldwise.splitters.groups import count_groups, stay_in_place
from foldwise.splitters.kfold import KFold, describe_kfold, wanted_strata
from foldwise.splitters.protocol import Splitter, with_defaults
from foldwise.splitters.questions import has_new_places, question_by_roles
from foldwise.splitters.rolling import rolling_origins
from foldwise.splitters.temporal import SITE_FOLDS, Forward
from foldwise.splitters.timeline import Timeline

FOLDS_IF_LARGE, LARGE = 5, 10_000
PERIODS = 5


@dataclass(frozen=True)
class ByRoles:
    """Rolling origins with a horizon, else forward validation with time, else kNNDM, else k-fold.

    kNNDM is for coordinates, and new groups stay whole.
    It is what a number, or None, means as `cv`. By default there are 10 folds or 5 periods, or as many as a
    small table allows. Copies of a row stay together.
    """

    k: int | None = None
    _: KW_ONLY
    domain: Any = None
    seed: int | None = None

    def __post_init__(self) -> None:
        if self.k is not None:
            check_count("cv", self.k, least=2)

    def question(self, data: Data) -> Question:
        """What its folds of these rows ask."""
        return question_by_roles(data, self.domain)

    def folds(self, data: Data | HasData) -> Folds:
        data = as_data(data)
        if data.question.horizon is not None:
            return rolling_origins(data, self.k or PERIODS, fewer=self.k is None)
        grouped = with_copies_grouped(data, find_copies(data))
        folds = self._folds(grouped)
        if grouped is data:
            return folds
        if data.whole_groups is None:  # the folds are random, and their only groups are the copies
            description = describe_kfold(folds.n_splits, data, wanted_strata(data, None))
            folds = replace(folds, description=description, question=self.question(data), unit=DISTINCT_ROW)
        return replace(folds, description=folds.description + TOGETHER)

    def _folds(self, data: Data) -> Folds:
        k = self.k
        splitter: Splitter
        if data.time is not None:
            by_place = has_new_places(data, self.domain)
            across = self._knndm(_affordable_folds(data, SITE_FOLDS)) if by_place else None
            splitter = Forward(k or _affordable_periods(data), across=across)
        elif has_new_places(data, self.domain):
            splitter = self._knndm(k)
        else:
            splitter = KFold(k or _random_folds(data))
        return with_defaults(splitter, seed=self.seed).folds(data)

    def _knndm(self, k: int | None) -> Splitter:
        from foldwise.splitters.spatial import KNNDM

        return KNNDM(k, domain=self.domain)


def random_counterpart(data: Data | HasData, seed: int = 0) -> Folds:
    """Plain stratified k-fold that ignores the roles, for the figure shown beside a structured estimate."""
    plain = replace(as_data(data), groups=None, time=None, coords=None, question=Question())
    return KFold(_random_folds(plain), seed=seed).folds(plain)


def indivisible(data: Data) -> tuple[int, str]:
    """How many things the default folds can't divide, and what they are."""
    if data.whole_groups is not None:
        return count_groups(data.whole_groups), "group"
    if data.coords is None or stay_in_place(data):
        return len(data), "row"
    return int(Points.of_rows(data, needed_by="kNNDM").site.max()) + 1, "distinct location"


def _random_folds(data: Data) -> int:
    """The number of random folds. Of many rows, four fifths teach nearly as much as nine tenths."""
    most = FOLDS_IF_LARGE if indivisible(data)[0] > LARGE else data.kind.default_folds
    if data.known_groups is not None:
        most = min(most, within_groups.count_repeated(data))
    return _affordable_folds(data, most)


def _affordable_folds(data: Data, most: int) -> int:
    return max(2, min(most, indivisible(data)[0]))


def _affordable_periods(data: Data) -> int:
    """As many periods as leave the first training set something to learn: two rows, and two classes."""
    alone = replace(data, groups=None)
    for k in range(min(PERIODS, Timeline.of(data).n_dates - 1), 1, -1):
        first = data.y[Forward(k).folds(alone).train(0)]
        if len(np.unique(first) if data.classes else first) > 1:
            return k
    return 1
