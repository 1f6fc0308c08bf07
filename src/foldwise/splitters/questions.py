"""What a splitter asks, known before it splits, so that the test rows can be drawn to ask the same."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from foldwise.core.data import Data
from foldwise.splitters.cv import domain_of
from foldwise.splitters.defaults import ByRoles, maps_new_places
from foldwise.splitters.given import ScikitLearnSplitter
from foldwise.splitters.holdout import Holdout, MonteCarlo
from foldwise.splitters.kfold import KFold
from foldwise.splitters.leave_out import LeaveGroupOut, LeaveOneOut, LeavePOut
from foldwise.splitters.protocol import HoldsOutUnits, Splitter, map_purpose
from foldwise.splitters.roles import LATER_DATES, NEW_GROUPS, NEW_ROWS, OTHER_DATES
from foldwise.splitters.temporal import Forward, TimeBlocks
from foldwise.splitters.timeline import Duration, amount

_RANDOM = (KFold, Holdout, MonteCarlo, LeaveOneOut, LeavePOut, LeaveGroupOut)


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """Which sites are held out, and at which dates. By default they are random rows, or whole groups."""

    matched: bool = False  # the sites lie as far from the training rows as the domain does
    domain: Any = None
    units: HoldsOutUnits | None = None  # or else they are this splitter's whole blocks, clusters or folds
    dates: Literal["later", "other", "in order"] | None = None  # "in order" goes by the rows, without a time
    periods: int = 0  # how many there are, for other dates
    gap: Duration = 0

    def splits_sites(self, data: Data) -> bool:
        return self.matched or self.units is not None or data.groups is not None

    def in_words(self, data: Data) -> str:
        """Equal for the same question. Settings that a Folds' `purpose` leaves out are in brackets."""
        if self.units is not None:
            sites = self.units.question(data)
        elif self.matched:
            sites = map_purpose(self.domain)
        else:
            sites = NEW_ROWS if data.groups is None else NEW_GROUPS
        if self.dates is None:
            return sites
        dates = {"later": LATER_DATES, "other": OTHER_DATES, "in order": "later rows"}[self.dates]
        dates += f" (after a gap of {self.gap})" if amount("gap", self.gap)[0] else ""
        return f"{sites} at {dates}" if self.splits_sites(data) else dates


def question_of(splitter: Splitter, data: Data, domain: Any) -> Question | None:
    """None for a splitter from elsewhere, which only its folds can speak for."""
    domain = domain_of(splitter, domain)
    if isinstance(splitter, ByRoles):
        return by_roles(data, domain)
    if isinstance(splitter, _RANDOM):
        return Question()
    if isinstance(splitter, Forward | TimeBlocks):
        timeless = replace(data, time=None)
        sites = Question() if splitter.across is None else question_of(splitter.across, timeless, domain)
        dates: Literal["later", "other"] = "later" if isinstance(splitter, Forward) else "other"
        return sites and replace(sites, dates=dates, periods=splitter.k, gap=splitter.gap)
    if isinstance(splitter, HoldsOutUnits):
        return Question(units=splitter)
    if isinstance(splitter, ScikitLearnSplitter):
        from sklearn.model_selection import TimeSeriesSplit

        if isinstance(splitter.splitter, TimeSeriesSplit) and not data.structured:
            return Question(dates="in order", gap=splitter.splitter.gap)
    return Question(matched=True, domain=domain) if getattr(splitter, "matches_domain", False) else None


def by_roles(data: Data, domain: Any) -> Question:
    if data.time is None:
        return Question(matched=data.coords is not None, domain=domain)
    return Question(matched=maps_new_places(data, domain), domain=domain, dates="later")
