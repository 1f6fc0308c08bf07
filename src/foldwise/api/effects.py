"""A formula's effects and the table of hypotheses, as users get them."""

from html import escape
from typing import Any

from foldwise.core.printable import plain
from foldwise.report.effects import effects_table, remarks
from foldwise.report.tables import TextTable
from foldwise.results.effects import EffectsDict
from foldwise.results.result import Result
from foldwise.tables.tabular import Tabular, html_table

_COLUMNS = ("term", "estimate", "se", "low", "high")


class Effects(Tabular):
    """Each `term`'s `estimate`, `se` and 95% interval from `low` to `high`, with the intercept first.

    They are on the scale of the `link`, per unit of the term. `random` has the random effects' spread.
    """

    def __init__(self, result: Result, effects: EffectsDict) -> None:
        self._result = result
        self._effects = effects
        self.link = effects["link"]
        self.random = effects["random"]

    def to_dict(self) -> EffectsDict:
        """The terms, and how they were estimated, as strict JSON values."""
        return self._effects

    def to_records(self) -> list[dict[str, Any]]:
        return [{key: dict(term)[key] for key in _COLUMNS} for term in self._effects["terms"]]

    def as_text(self) -> TextTable:
        """The table with its figures rounded, and its notes."""
        table = effects_table(self._result, self._effects, most=len(self._effects["terms"]))
        assert table is not None
        return table

    def __repr__(self) -> str:
        table = self.as_text()
        rows = [[plain(cell) for cell in row] for row in (table.columns, *table.rows)]
        first, *others = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in rows]
        return "\n".join([plain(table.heading), *lines, plain(table.note)])

    def _repr_html_(self) -> str:
        notes = " ".join(remarks(self._result, self._effects))
        return f"<p>{escape(self.as_text().heading)}</p>{html_table(self.to_records())}<p>{escape(notes)}</p>"


class Hypotheses(list[dict[str, Any]], Tabular):
    """Each model's `label`, `formula` and `score`, and its `difference` from the chosen one's."""

    def to_records(self) -> list[dict[str, Any]]:
        return list(self)

    def _repr_html_(self) -> str:
        return html_table(self)
