"""Held-out and test predictions, one line for each row and split, beside the user's own columns."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.data import Data
from foldwise.core.errors import counted
from foldwise.core.forecasts import as_forecasts
from foldwise.core.predictions import Predictions
from foldwise.core.question import LEAD
from foldwise.store.analysed import Analysed, SourceCells
from foldwise.tables.files.writing import as_series
from foldwise.tables.names import distinct
from foldwise.tables.source_rows import SourceRows
from foldwise.tables.tabular import FrameTabular

if TYPE_CHECKING:
    import polars as pl

TEST_SPLIT = "test"


class RowPredictions(FrameTabular):
    """Held-out predictions as a table, with a line for each row in each split that held it out.

    `row` is a position in the input table, from 0. `split` counts from 1, or is "test".

    Where leave-p-out was summed without listing its splits, a row has a line for each prediction that it can
    get, and `share` says in how many of its splits. A forecast has a line for each `lead`.
    """

    def __init__(self, frame: "pl.DataFrame") -> None:
        self._frame = frame

    @classmethod
    def of(
        cls, data: Data, predictions: Predictions, source: SourceRows, id: str | None, *, test: bool = False
    ) -> "RowPredictions":
        """The predictions for `data`. `source` has the same rows, and `id` names one of its columns."""
        import polars as pl

        layout, proba = predictions.layout, predictions.proba
        order = np.argsort(layout.rows, kind="stable")
        rows, observed, predicted = layout.rows[order], data.y[layout.rows[order]], predictions.predicted[0]
        in_table = data.table_rows[rows]
        ours: dict[str, Any] = {
            "row": source.positions[in_table],
            "split": pl.repeat(TEST_SPLIT, len(rows), eager=True) if test else layout.split[order] + 1,
            **({} if data.ahead is None else {LEAD: data.ahead.lead[rows]}),
            "observed": observed,
            "predicted": predicted[order],
        }
        if data.classes:
            labels = pl.Series(data.classes, strict=False)
            ours |= {name: labels.gather(ours[name].astype(np.intp)) for name in ("observed", "predicted")}
        if proba is not None:
            ours |= data.kind.output_columns(ours["predicted"], proba[0, order], data.classes, data.positive)
        if predictions.mass is not None:
            mass = predictions.mass[0, order]
            ours |= {"split": [None] * len(rows), "share": mass / np.bincount(rows, mass)[rows]}
        names = dict(zip(source.columns, distinct(source.columns, taken=ours), strict=True))
        theirs = {name: column.gather(in_table).alias(names[name]) for name, column in source.columns.items()}
        if data.coords is not None:  # the table may hold them as text
            for name, values in zip(data.coord_names, data.coords[rows].T, strict=False):
                if name in theirs and not theirs[name].dtype.is_numeric():
                    theirs[name] = pl.Series(names[name], values)
        row, *rest = (as_series(name, values) for name, values in ours.items())
        ids = [theirs.pop(id)] if id in theirs else []
        frame = pl.DataFrame([row, *ids, *rest, *theirs.values()])
        return cls(frame if predictions.mass is None else frame.filter(pl.col("share") > 0))

    @classmethod
    def held_out(cls, analysed: Analysed, cells: SourceCells) -> "RowPredictions":
        """A selection's predictions of its training rows, whose cells are given."""
        rows, predictions = analysed.held_out()
        rows = replace(as_forecasts(rows), coord_names=analysed.schema().coord_names)
        return cls.of(rows, predictions, cells.shown, cells.id_column)

    @classmethod
    def tested(cls, analysed: Analysed, cells: SourceCells) -> "RowPredictions":
        """A selection's predictions of its test rows, whose cells are given. Its test must be recorded."""
        rows = analysed.test_rows()
        assert rows is not None
        rows = analysed.model().to_score(rows)
        predictions = analysed.model().predictions_for(rows)
        rows = replace(rows, coord_names=analysed.schema().coord_names)
        return cls.of(rows, predictions, cells.shown, cells.id_column, test=True)

    def followed_by(self, other: "RowPredictions") -> "RowPredictions":
        import polars as pl

        return RowPredictions(pl.concat([self._frame, other._frame], how="diagonal_relaxed"))

    def __repr__(self) -> str:
        return (
            f"<Predictions by row: {counted(len(self), 'line')}, with {', '.join(self._frame.columns[:12])}>"
        )
