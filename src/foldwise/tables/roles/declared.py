"""Which column plays which part."""

from dataclasses import dataclass, field, replace
from typing import Any

from foldwise.core.data import Label
from foldwise.core.errors import InputError, listing
from foldwise.core.question import Question
from foldwise.core.target_kinds import TargetKind
from foldwise.tables.coordinates import axis
from foldwise.tables.names import check_no_interaction, find
from foldwise.tables.options import option, texts
from foldwise.tables.roles.target import check_task
from foldwise.tables.table import Table

ROLE_NOUNS = {
    "target": "a target",
    "groups": "a group",
    "time": "a time",
    "x": "a coordinate",
    "y": "a coordinate",
    "weights": "a weight",
    "effort": "an effort",
}


@dataclass(frozen=True, kw_only=True)
class Roles:
    """The role options of a Dataset, with columns in the table's own spelling once they are resolved."""

    target: str | None = None
    features: tuple[str, ...] | None = None  # None: every column without another role
    drop: tuple[str, ...] = ()
    groups: str | None = None
    group_columns: tuple[str, ...] = ()  # if `groups` is the combination of several
    polygon_columns: tuple[str, ...] = ()  # if the rows are the cells of polygons: those that name a polygon
    time: str | None = None
    coords: tuple[str, ...] | None = None
    crs: str | int | None = None
    weights: str | None = None
    effort: str | None = None
    id: str | None = None
    task: str | None = None
    positive: Label | None = None
    kind: TargetKind | None = None  # None for a plain number or plain classes
    question: Question = field(default_factory=Question)  # as far as the user stated it

    def __post_init__(self) -> None:
        check_task(self.task)
        object.__setattr__(self, "drop", texts(self.drop))
        for name in ("features", "coords"):
            if getattr(self, name) is not None:
                object.__setattr__(self, name, texts(getattr(self, name)))
        if self.coords is not None and (len(self.coords) != 2 or self.coords[0] == self.coords[1]):
            raise InputError(f"{option('coords')} takes two columns, x then y, not {list(self.coords)}.")

    def resolved(self, table: Table) -> "Roles":
        """The same roles in the table's own spelling."""
        if several := _several(self.target, table):
            raise InputError(
                f"A model has one target; run once for each, starting with {option('target', several[0])}, "
                "and leave the others out of the predictors."
            )
        if several := _several(self.time, table):
            raise InputError(
                f"The time is one column; combine {listing(several)} into dates, such as 2021-04."
            )
        spelled: dict[str, Any] = {}
        for role in ("target", "groups", "time", "weights", "effort", "id"):
            if (name := getattr(self, role)) is not None:
                spelled[role] = table.column_name(name)
        taken = [*spelled.values(), *self.group_columns]
        if self.coords is not None:
            spelled["coords"] = tuple(dict.fromkeys(map(table.column_name, self.coords)))
            taken += spelled["coords"]
        check_no_interaction(self.features or (), table.names)
        for role in ("features", "drop"):
            if (names := getattr(self, role)) is not None:
                spelled[role] = table.column_names(names, besides=taken)
        if [axis(name) for name in spelled.get("coords", ())] == ["lat", "lon"]:
            spelled["coords"] = spelled["coords"][::-1]
        roles = replace(self, **spelled)
        if roles.target in (roles.features or ()):
            raise InputError(
                f"The target {roles.target!r} can't predict itself; take it out of the features."
            )
        if roles.effort is not None and roles.effort in (roles.target, roles.weights):
            raise InputError(
                f"{roles.effort!r} can't be the effort and also the target or the weights; rates are already "
                "weighted by their effort, so give it only that role."
            )
        return roles

    def columns(self) -> dict[str, str]:
        """The column of each role that has one; the coordinates are "x" and "y"."""
        x, y = self.coords or (None, None)
        names = {
            "target": self.target,
            "groups": self.groups,
            "time": self.time,
            "x": x,
            "y": y,
            "weights": self.weights,
            "effort": self.effort,
            "id": self.id,
        }
        return {role: name for role, name in names.items() if name is not None}

    def predictors(self, names: tuple[str, ...]) -> list[str]:
        if self.features is not None:
            return [name for name in self.features if name not in self.drop]
        taken = {*self.columns().values(), *self.group_columns, *self.drop}
        return [name for name in names if name not in taken]


def _several(name: object, table: Table) -> list[str]:
    """The columns that `name` lists, if it is a list of several and no column's own name."""
    if name is None or find(str(name), table.names):
        return []
    names = [part.strip() for part in (name.split(",") if isinstance(name, str) else texts(name))]
    return names if len(names) > 1 and all(find(part, table.names) for part in names) else []
