"""A table once its columns have their roles: plain arrays with one entry per row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.derived import ROLE_TERMS, Derivation, GroupTerm, PastTerms
from foldwise.core.errors import unknown
from foldwise.core.framing import Framing
from foldwise.core.question import Question
from foldwise.core.series.ahead import Ahead
from foldwise.core.target_kinds import CLASSES, NUMBER, TargetKind

Task: TypeAlias = Literal["classification", "regression"]
Label: TypeAlias = str | int | float | bool


@dataclass(frozen=True, eq=False, kw_only=True)
class Data:
    """Predictors, target and roles.

    A categorical predictor is stored in `X` as positions in its sorted `levels`; NaN is a missing value in
    any predictor. For classification `y` holds positions in the sorted `classes`.
    """

    X: Floats
    y: NDArray[Any]
    features: tuple[str, ...]
    target: str = "y"
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    classes: tuple[Label, ...] = ()
    positive: int = 1  # position in `classes`; only meaningful when there are two
    declared_kind: TargetKind | None = None  # None for a plain number or plain classes
    weights: Floats | None = None
    groups: Ints | None = None  # `whole_groups` and `known_groups` say what they mean for the question
    time: NDArray[Any] | None = None  # datetime64[us], or float64 for years and other plain numbers
    coords: Floats | None = None  # (rows, 2): x then y, or longitude then latitude
    coord_names: tuple[str, ...] = ()  # the columns that `coords` came from, if it came from a table
    lonlat: bool = False
    crs: int | str | None = None  # the EPSG code of a system that has one, or else its WKT
    domain: Floats | None = None  # where the model will predict, unless told otherwise; from its rasters
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # the table's other columns
    efforts: Mapping[str, Floats] = field(
        default_factory=dict
    )  # by column, for the models that predict rates
    derivations: tuple[Derivation, ...] = ROLE_TERMS
    question: Question = field(default_factory=Question)  # as far as the user stated it
    ahead: Ahead | None = None  # if each row is one forecast of a table's row: see `core.forecasts`
    framing: Framing = field(default_factory=lambda: Framing("array"))  # the form that the table came in

    def __len__(self) -> int:
        return len(self.y)

    @property
    def task(self) -> Task:
        return "classification" if self.classes else "regression"

    @property
    def whole_groups(self) -> Ints | None:
        """The groups, if new rows will come from others. They are then held out and resampled whole."""
        return None if self.question.groups == "same" else self.groups

    @property
    def known_groups(self) -> Ints | None:
        """The groups, if new rows will come from these same ones. Models and the baseline may learn them."""
        return self.groups if self.question.groups == "same" else None

    @property
    def structured(self) -> bool:
        """Whether the rows are declared to depend on each other, in ways that new rows won't share."""
        return any(role is not None for role in (self.whole_groups, self.time, self.coords))

    @property
    def kind(self) -> TargetKind:
        return self.declared_kind or (CLASSES if self.classes else NUMBER)

    @property
    def observed(self) -> Bools:
        """Which rows are observations, and so count as evidence."""
        return self.kind.observed(self.y, self.positive)

    def take(self, rows: Ints) -> "Data":
        """The given rows, with the same classes and levels."""

        def pick(values: NDArray[Any] | None) -> Any:
            return None if values is None else values[rows]

        return replace(
            self,
            X=self.X[rows],
            y=self.y[rows],
            weights=pick(self.weights),
            groups=pick(self.groups),
            time=pick(self.time),
            coords=pick(self.coords),
            ahead=self.ahead and self.ahead.take(rows),
            columns={name: values[rows] for name, values in self.columns.items()},
            efforts={name: values[rows] for name, values in self.efforts.items()},
        )

    def with_targets_of(self, rows: Ints) -> "Data":
        """Each row with the target of another, and with the weight and efforts that describe that target."""
        source = self.keep(()).with_columns().take(rows)
        return replace(self, y=source.y, weights=source.weights, efforts=source.efforts)

    def with_roles_followed_by(self, other: "Data") -> "Data":
        """Each role's values, and then another table's. A role that either lacks is dropped."""
        roles: dict[str, Any] = {}
        for role in ("weights", "groups", "time", "coords"):
            first, second = getattr(self, role), getattr(other, role)
            roles[role] = None if first is None or second is None else np.concatenate([first, second])
        efforts = {name: np.append(values, other.efforts[name]) for name, values in self.efforts.items()}
        return replace(self, efforts=efforts, **roles)

    def derivation_of(self, name: str) -> Derivation:
        """The derivation that makes this column."""
        return next(derivation for derivation in self.derivations if derivation.makes(name))

    def with_derived(self, names: Sequence[str]) -> "Data":
        """The same rows, with these derived columns as further predictors."""
        if not names:
            return self
        columns, levels = [], dict(self.levels)
        for derivation, made in groupby(names, self.derivation_of):
            own_names = list(made)
            columns += derivation.columns(self, own_names)
            levels |= {name: labels for name in own_names if (labels := derivation.levels(name))}
        return replace(
            self, X=np.column_stack([self.X, *columns]), features=(*self.features, *names), levels=levels
        )

    @property
    def group_term(self) -> GroupTerm | None:
        """The labels of the groups that were trained on, if new rows are to come from those."""
        return next((term for term in self.derivations if isinstance(term, GroupTerm)), None)

    @property
    def past_terms(self) -> PastTerms | None:
        """What models get of each series' past, if they are to forecast."""
        return next((terms for terms in self.derivations if isinstance(terms, PastTerms)), None)

    @property
    def table_rows(self) -> Ints:
        """For each forecast, the row that it is of. Any other row is its own."""
        return np.arange(len(self)) if self.ahead is None else self.ahead.row

    def with_columns(self, *names: str | None) -> "Data":
        """The same rows with only the named ones among the other columns, which makes `take` cheap."""
        kept = {name: self.columns[name] for name in names if name is not None and name in self.columns}
        return replace(self, columns=kept)

    def positions(self, features: Sequence[str]) -> Ints:
        """Where the named predictors are among the columns of `X`."""
        index = {name: position for position, name in enumerate(self.features)}
        for name in features:
            if name not in index:
                raise unknown("predictor", name, self.features)
        return np.array([index[name] for name in features], dtype=np.intp)

    def keep(self, features: Sequence[str]) -> "Data":
        """The same rows with only the named predictors."""
        if tuple(features) == self.features:
            return self
        levels = {name: self.levels[name] for name in features if name in self.levels}
        return replace(self, X=self.X[:, self.positions(features)], features=tuple(features), levels=levels)


class HasData(Protocol):
    """A Dataset or a Study, as the layers below them see it."""

    @property
    def data(self) -> Data: ...


def as_data(source: Data | HasData) -> Data:
    return source if isinstance(source, Data) else source.data
