"""What a source of derived columns must say."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol

from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.series.ahead import Ahead


class RoleValues(Protocol):
    """Rows, as far as a derivation may read them. It never sees their target."""

    @property
    def X(self) -> Floats: ...

    @property
    def features(self) -> tuple[str, ...]: ...

    @property
    def ahead(self) -> Ahead | None: ...

    @property
    def time(self) -> NDArray[Any] | None: ...
    @property
    def coords(self) -> Floats | None: ...
    @property
    def groups(self) -> Ints | None: ...
    @property
    def lonlat(self) -> bool: ...
    @property
    def crs(self) -> int | str | None: ...


@dataclass(frozen=True)
class Derivation(ABC):
    """Makes columns from one role of each row, and from whatever it was given when training began.

    A Schema keeps its derivations and hands them to all rows that it reads, so that training, test and new
    rows get their columns in one way. Its fields are stored, and so must be JSON values.
    """

    stored_name: ClassVar[str]
    role: ClassVar[str]  # "time", "coords", "groups" or a series' "past"

    @abstractmethod
    def makes(self, name: str) -> bool:
        """Whether a column of this name is one of its own."""

    @abstractmethod
    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        """The named columns of these rows, which have its role."""

    def terms(self, training: RoleValues) -> tuple[str, ...]:
        """The columns that a model of these rows gets when it asks for the role, as in `with=time`."""
        return ()

    def levels(self, name: str) -> tuple[str, ...] | None:
        """The labels of a column that holds categories."""
        return None
