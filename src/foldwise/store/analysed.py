"""An analysed selection: the one value that a run ends in, and that a study writes and reads."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from foldwise.core.data import Data
from foldwise.core.predictions import Predictions
from foldwise.metrics import Metric
from foldwise.prediction.all_rows import FurtherRows
from foldwise.results.evidence import Evidence
from foldwise.results.result import UntestedResult
from foldwise.store.key import TestKey
from foldwise.tables import Schema
from foldwise.tables.source_rows import SourceRows

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class SourceCells:
    """The user's own cells in the training rows or the test rows."""

    shown: SourceRows  # every column that is at hand
    stored: SourceRows  # a study may be shared, so it keeps no column that it had no use for
    digest: dict[str, Any]  # of all the table's columns, from `digest_of_cells`
    id_column: str | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Analysed:
    """All that it takes to report, test and predict, without the table.

    The costly parts are functions, so that a stored study reads no file and refits nothing that it doesn't
    need. Each returns the same value every time. They hold the sealed rows, so this is never given to users.
    """

    result: UntestedResult
    key: TestKey  # what a test of it is a test of
    scoring: str  # identifies the metric and the positive class
    sources: list[str]  # the names of the files that its rows came from
    left_out_digest: str  # identifies the rows that are neither trained nor tested on
    has_own_metric: bool
    has_test_table: bool

    evidence: Callable[[], Evidence]
    schema: Callable[[], Schema]  # the model's
    model: Callable[[], "FittedModel"]  # of the training rows
    metrics: Callable[[], tuple[Metric, Metric | None]]  # of the choice, and of the threshold
    held_out: Callable[[], tuple[Data, Predictions]]  # the training rows, and its predictions of them
    training_cells: Callable[[], SourceCells]
    test_rows: Callable[[], Data | None]
    test_cells: Callable[[], SourceCells]
    further_rows: Callable[[], FurtherRows | None]


def digest_of_cells(rows: SourceRows, id_column: str | None) -> dict[str, Any]:
    """A digest by which to know the rows again, without keeping their columns."""
    return {"columns": sorted(rows.columns), "digest": rows.digest(whole=[id_column] if id_column else [])}
