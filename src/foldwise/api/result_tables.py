"""Parts of a selection that show as tables, and that index and iterate as their values do."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from html import escape
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.analyses.importance import Importance
from foldwise.metrics import Scores
from foldwise.results.evidence import ResponseCurve
from foldwise.results.result import FindingDict, strict
from foldwise.selection.comparison import Comparison
from foldwise.tables.tabular import Tabular, html_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class FindingList(list[FindingDict], Tabular):
    """What the checks found, as a list that also converts to a table."""

    def to_records(self) -> list[dict[str, Any]]:
        return [
            {"code": finding["code"], "message": finding["message"], "remedy": finding["remedy"]}
            for finding in self
        ]

    def _repr_html_(self) -> str:
        return html_table(self.to_records()) if self else "<p>The checks found nothing.</p>"


class ImportanceList(list[Importance], Tabular):
    """The predictors' importances, as a list that also converts to a table."""

    def to_records(self) -> list[dict[str, Any]]:
        keys = ["feature", "value", "sd"]
        if any(entry.cluster for entry in self):
            keys.append("cluster")
        return [{key: entry[key] for key in keys} for entry in map(asdict, self)]

    def _repr_html_(self) -> str:
        return html_table(self.to_records()) if self else "<p>No predictor's importance was measured.</p>"


class Coefficients(dict[str, Any], Tabular):
    """The equation's `link` and its `terms`."""

    def to_records(self) -> list[dict[str, Any]]:
        return [
            {key: value for key, value in term.items() if (key, value) != ("outcome", None)}
            for term in self["terms"]
        ]

    def _repr_html_(self) -> str:
        """The coefficients as HTML, without the folds' `sd`, which would be taken for a standard error."""
        shown = [{key: value for key, value in term.items() if key != "sd"} for term in self.to_records()]
        return f"<p>Link: {self['link']}</p>{html_table(shown)}"


@dataclass(frozen=True, kw_only=True, eq=False)
class ScoresTable(Scores, Tabular):
    """Each candidate's `score`, and the `mean` and `sd` of its scores `per_split`."""

    names: Sequence[str]

    @classmethod
    def of(cls, scores: Scores, names: Sequence[str]) -> "ScoresTable":
        """The scores of the candidates with these names."""
        return cls(**_values(scores), names=names)

    def to_records(self) -> list[dict[str, Any]]:
        return _records(name=self.names, score=self.score, mean=self.mean, sd=self.sd)

    def _repr_html_(self) -> str:
        return _captioned(self.reason, self.to_records())


@dataclass(frozen=True, kw_only=True, eq=False)
class ComparisonTable(Comparison, Tabular):
    """Each candidate's score minus the winner's, between `low` and `high`."""

    names: Sequence[str]

    @classmethod
    def of(cls, comparison: Comparison, names: Sequence[str]) -> "ComparisonTable":
        """The comparison of the candidates with these names."""
        return cls(**_values(comparison), names=names)

    def to_records(self) -> list[dict[str, Any]]:
        tied = np.isin(np.arange(len(self.names)), self.indistinguishable)
        return _records(
            name=self.names, difference=self.differences, low=self.low, high=self.high, indistinguishable=tied
        )

    def _repr_html_(self) -> str:
        return _captioned(self.reason, self.to_records())


def _values(result: Scores | Comparison) -> dict[str, Any]:
    return {field.name: getattr(result, field.name) for field in fields(result)}


def _records(**columns: Any) -> list[dict[str, Any]]:
    lines = zip(*(np.asarray(values).tolist() for values in columns.values()), strict=True)
    return strict([dict(zip(columns, line, strict=True)) for line in lines])


def _captioned(caption: str | None, records: list[dict[str, Any]]) -> str:
    return (f"<p>{escape(caption)}</p>" if caption else "") + html_table(records)


class Response(Tabular):
    """The mean prediction for the training rows, when one predictor is set to each of `values` in them all.

    `predicted` is the final model's; `low` and `high` span it and its fits to the folds. For two classes they
    are of the positive one, and for more they have a column for each of `classes`.
    """

    def __init__(self, curve: ResponseCurve, target: str) -> None:
        self._curve, self._target, self.predictor = curve, target, curve["predictor"]
        self.classes = tuple(outcome for outcome in curve["outcomes"] if outcome is not None)
        kind = "M8[s]" if curve["kind"] == "date" else None
        self.values, self.rug = np.array(curve["values"], dtype=kind), np.array(curve["rug"], dtype=kind)
        self.predicted, self.low, self.high = (
            np.array(lines).T if len(lines) > 1 else np.array(lines[0])
            for lines in (curve["predicted"], curve["low"], curve["high"])
        )

    def to_records(self) -> list[dict[str, Any]]:
        curve = self._curve
        return [
            {"value": value, **({} if outcome is None else {"class": outcome})}
            | {"predicted": predicted, "low": low, "high": high}
            for outcome, *lines in zip(
                curve["outcomes"], curve["predicted"], curve["low"], curve["high"], strict=True
            )
            for value, predicted, low, high in zip(self.values.tolist(), *lines, strict=True)
        ]

    def to_dict(self) -> ResponseCurve:
        return strict(self._curve)

    def plot(self) -> "Figure":
        from foldwise.report.plots.responses import panels

        return panels([self._curve], self._target)

    def __repr__(self) -> str:
        return f"<Response of {self._target} to {self.predictor}, at {len(self.values):,} values>"
