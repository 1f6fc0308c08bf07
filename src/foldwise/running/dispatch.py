"""Decides which engine gets which candidates."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from foldwise.engines import engines_for, ensembles, refit
from foldwise.running.offers import Deal, whole_table_offers
from foldwise.running.plans import Plan, identity, make_plans
from foldwise.running.table import Table
from foldwise.running.tasks import FAST, Unit
from foldwise.running.work import Work

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Dispatch:
    """Every candidate is in one deal, which covers all splits, or in one unit, which is run on each."""

    deals: list[Deal] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why some fast units are not deals

    def refit(self, plans: Iterable[Plan], declined: str | None = None) -> None:
        self.units.extend(Unit(refit.NAME, [plan], declined) for plan in plans)


def dispatch(plans: Sequence[Plan], table: Table, *, fast: bool) -> Dispatch:
    shares = Dispatch()
    for alike in grouped(plans, lambda plan: (id(plan.prefix), plan.final.kind)):
        kind = alike[0].final.kind
        if not fast or not _has_engine(kind):
            parent = next(filter(_has_engine, kind.__mro__), None) if fast else None
            shares.refit(alike, parent and f"it is a subclass of {parent.__name__}, and may behave otherwise")
            continue
        valid: list[Plan] = []
        for plan in alike:
            if not plan.valid:
                shares.refit([plan])  # to fail with scikit-learn's own words
            else:
                valid.append(plan)
        if valid:
            (_offer if engines_for(kind) else _share_trees)(valid, table, shares)
    return shares


def could_speed_up(work: Work) -> bool:
    """Whether any candidate's class has an engine. It looks at neither the rows nor the folds."""
    plans, errors = make_plans(work)
    if errors:
        return False
    for alike in grouped(plans, lambda plan: plan.final.kind):
        kind = alike[0].final.kind
        size = ensembles.size_setting(kind)
        if engines_for(kind) or (size and len(alike) > 1 and any(size in plan.own for plan in alike)):
            return True
    return False


def grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> Iterator[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return iter(groups.values())


def _has_engine(kind: type) -> bool:
    return bool(engines_for(kind) or ensembles.size_setting(kind))


def _offer(plans: list[Plan], table: Table, shares: Dispatch) -> None:
    weighted = table.weights is not None and refit.weight_key(plans[0].final.template) is not None
    for offer, offered in whole_table_offers(plans, table, weighted):
        if isinstance(offer, str):
            shares.obstacles.append(offer)
            alike = grouped(offered, lambda plan: (plan.columns_key, _reads_distances(plan)))
            shares.units.extend(Unit(FAST, each) for each in alike)
            continue
        deals, declined = offer.to_engines(offered, table)
        shares.deals.extend(deals)
        for plan in offered:
            if plan.number in declined:
                shares.refit([plan], declined[plan.number])


def _reads_distances(plan: Plan) -> bool:
    return bool(plan.own.get("metric", plan.final.settings.get("metric")) == "precomputed")


def _share_trees(plans: list[Plan], table: Table, shares: Dispatch) -> None:
    kind = plans[0].final.kind
    size = str(ensembles.size_setting(kind))

    def apart_from_size(plan: Plan) -> Hashable:
        return plan.columns_key, identity({**plan.settings(table.seed), size: None})

    for family in grouped(plans, apart_from_size):
        if len(family) == 1:
            shares.refit(family)
        elif reason := ensembles.declines(kind, family[0].settings(table.seed), table.folds.n_rows):
            shares.refit(family, reason)
        else:
            shares.units.append(Unit(ensembles.NAME, family))
