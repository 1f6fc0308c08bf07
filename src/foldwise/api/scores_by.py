"""Scores by subgroup, as a table."""

from copy import deepcopy
from typing import Any

from foldwise.report import tables
from foldwise.results.result import ScoresByDict
from foldwise.tables.tabular import Tabular, html_table

_MOST_PRINTED = 30


class ScoresBy(Tabular):
    """For each `value` of a column: its held-out `rows`, `score`, `low`, `high` and `baseline`."""

    def __init__(self, scores: ScoresByDict, better: str) -> None:
        self._scores, self._better = scores, better

    def to_dict(self) -> ScoresByDict:
        return deepcopy(self._scores)

    def to_records(self) -> list[dict[str, Any]]:
        return [dict(subgroup) for subgroup in self._scores["subgroups"]]

    def __repr__(self) -> str:
        table = tables.subgroups(self._scores, self._better, most=_MOST_PRINTED)
        return "\n".join([*table.as_lines(), table.note]).rstrip()

    def _repr_html_(self) -> str:
        return html_table(self.to_records())
