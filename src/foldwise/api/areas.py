"""A map's areas, means and totals, as a table."""

from copy import deepcopy
from typing import Any

from foldwise.core.printable import plain
from foldwise.report.areas import describe
from foldwise.results.areas import AreasDict
from foldwise.tables.tabular import Tabular


class Areas(Tabular):
    """What a stored study's `areas` returns: a line for each `zone` and `class`.

    `km2` is the area as mapped. `estimate`, `low` and `high` are a class's km², or a number's mean, which
    also has its `mapped` mean and its `total`. Where they are missing, `reason` says why.
    """

    def __init__(self, areas: AreasDict) -> None:
        self._areas = areas
        self.notes = tuple(areas["notes"])

    def to_dict(self) -> AreasDict:
        """The table and its notes as strict JSON values, as `foldwise areas --json` prints them."""
        return deepcopy(self._areas)

    def to_records(self) -> list[dict[str, Any]]:
        """A dictionary for each line."""
        return [dict(line) for line in self._areas["lines"]]

    def __repr__(self) -> str:
        return "\n".join(map(plain, describe(self._areas)))
