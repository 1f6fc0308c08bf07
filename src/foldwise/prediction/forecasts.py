"""The next values of every series, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from foldwise.core.errors import counted
from foldwise.core.printable import plain
from foldwise.tables.files.writing import as_series
from foldwise.tables.names import distinct
from foldwise.tables.tabular import FrameTabular

_OF_PREDICTORS = ("novelty", "dissimilarity")  # they say nothing of rows whose predictors are the known ones


class Forecasts(FrameTabular):
    """What a model's `forecast` returns: the series and time columns, `lead`, `predicted`, `low` and `high`.

    Two classes have their probabilities in place of an interval. `outside_area` marks the forecasts that the
    estimate doesn't speak for, and `notes` says where they all start from.
    """

    def __init__(
        self, naming: Mapping[str, Any], predicted: Mapping[str, NDArray[Any]], notes: Sequence[str]
    ) -> None:
        import polars as pl

        ours = {name: values for name, values in predicted.items() if name not in _OF_PREDICTORS}
        columns = dict(zip(distinct(naming, taken=ours), naming.values(), strict=True)) | ours
        self._frame = pl.DataFrame([as_series(name, values) for name, values in columns.items()])
        self.notes = tuple(notes)

    def __repr__(self) -> str:
        return plain(
            f"<{counted(len(self), 'forecast')}, with {', '.join(self._frame.columns)}. {self.notes[0]}>"
        )
