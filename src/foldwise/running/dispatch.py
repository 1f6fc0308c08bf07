"""Decides which engine gets which candidates."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

from foldwise.engines import REFIT, engines_for, ensembles
from foldwise.models.estimators import weight_key
from foldwise.models.variants import settings_key
from foldwise.running.offers import Deal, whole_table_offers
from foldwise.running.plans import Plan, final_step, make_plans
from foldwise.running.table import Table
from foldwise.running.tasks import FAST, Unit

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Dispatch:
    """Every candidate is in one deal, which covers all splits, or in one unit, which is run on each."""

    deals: list[Deal] = field(default_factory=list)
    units: list[Unit] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)  # why some fast units are not deals

    @property
    def offered(self) -> set[int]:
        """The candidates that go first to an engine of `protocol`."""
        shares: list[Deal | Unit] = [*self.deals, *(unit for unit in self.units if unit.engine == FAST)]
        return {plan.number for share in shares for plan in share.plans}

    def refit(self, plans: Iterable[Plan], declined: str | None = None) -> None:
        self.units.extend(Unit(REFIT, [plan], declined) for plan in plans)


def dispatch(plans: Sequence[Plan], table: Table, *, fast: bool) -> Dispatch:
    shares = Dispatch()
    for alike in grouped(plans, lambda plan: (id(plan.prefix), plan.final.kind)):
        kind = alike[0].final.kind
        if not fast or not _has_engine(kind):
            parent = next(filter(_has_engine, kind.__mro__), None) if fast else None
            shares.refit(alike, None if parent is None else f"it is a subclass of {parent.__name__}")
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


def finals_if_faster(estimator: Any, grid: Sequence[Mapping[str, Any]]) -> list[Any]:
    """The candidates' final estimators if an engine knows any or they share preprocessing; otherwise none.

    It looks at neither rows nor folds, so it is a cheap way to tell that `run` has nothing to offer.
    """
    values = (value for params in grid for value in params.values())
    swaps_steps = any(hasattr(value, "fit") or isinstance(value, list) for value in values)
    if not swaps_steps:
        final = final_step(estimator)
        if engines_for(final.kind) or _shares_preprocessing(estimator, grid):
            return [final.template]
        if not ensembles.size_setting(final.kind):
            return []
    plans, errors = make_plans(estimator, grid)
    for alike in () if errors else grouped(plans, lambda plan: plan.final.kind):
        size = ensembles.size_setting(alike[0].final.kind)
        if engines_for(alike[0].final.kind) or len({repr(plan.own.get(size or "")) for plan in alike}) > 1:
            return [final.template for final in {plan.final for plan in plans}]
    return []


def _shares_preprocessing(estimator: Any, grid: Sequence[Mapping[str, Any]]) -> bool:
    """Whether only the last step varies, in a pipeline of scikit-learn's own steps."""
    if type(estimator) is not Pipeline or len(grid) < 2 or len(estimator.steps) < 2 or estimator.memory:
        return False
    name, last = estimator.steps[-1]
    plain = not any(hasattr(value, "fit") for value in vars(last).values())
    own = all(type(step).__module__.startswith("sklearn.") for _, step in estimator.steps)
    return plain and own and all(key.startswith(f"{name}__") for params in grid for key in params)


def grouped(items: Iterable[T], key: Callable[[T], Any]) -> Iterator[list[T]]:
    groups: dict[Hashable, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return iter(groups.values())


def _has_engine(kind: type) -> bool:
    return bool(engines_for(kind) or ensembles.size_setting(kind))


def _offer(plans: list[Plan], table: Table, shares: Dispatch) -> None:
    weighted = table.weights is not None and weight_key(plans[0].final.template) is not None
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
        return plan.columns_key, settings_key({**plan.settings(table.seed), size: None})

    for family in grouped(plans, apart_from_size):
        if len(family) == 1:
            shares.refit(family)
        elif reason := ensembles.declines(kind, family[0].settings(table.seed), table.folds.n_rows):
            shares.refit(family, reason)
        else:
            shares.units.append(Unit(ensembles.NAME, family))
