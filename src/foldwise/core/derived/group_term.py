"""The group as a predictor, for new rows that come from the same groups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues


@dataclass(frozen=True)
class GroupTerm(Derivation):
    """The group as a column of categories. Groups that training lacks share the code after the last."""

    stored_name: ClassVar[str] = "group"
    role: ClassVar[str] = "groups"

    column: str  # that holds the groups
    labels: tuple[str, ...]  # of the training rows' groups, by code

    @property
    def name(self) -> str:
        return f"{self.column} (group)"

    def makes(self, name: str) -> bool:
        return name == self.name

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        assert rows.groups is not None
        return [np.minimum(rows.groups, len(self.labels)).astype(np.float64)]

    def terms(self, training: RoleValues) -> tuple[str, ...]:
        return (self.name,)

    def levels(self, name: str) -> tuple[str, ...]:
        return self.labels
