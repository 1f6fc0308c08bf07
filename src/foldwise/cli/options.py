"""The options that several commands share."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from cyclopts import Group, Parameter

ROLES, MODELS, FOLDS, MORE, READING, RUNNING = (
    Group.create_ordered(name)
    for name in (
        "Columns",
        "Models and choice",
        "Folds and test set",
        "Further analyses",
        "Reading",
        "Running",
    )
)

Output = Annotated[Path, Parameter(alias="-o")]
Values = Annotated[
    tuple[str, ...], Parameter(consume_multiple=False, allow_leading_hyphen=True, json_list=False)
]


@Parameter(name="*", group=ROLES)
@dataclass(frozen=True, kw_only=True)
class Columns:
    features: str | None = None
    """The predictors, as A,B, a range such as B1:B7, or a pattern such as 'band_*'.
    By default, every column without a role."""
    drop: str | None = None
    """Columns to leave out, named in the same ways."""
    id: str | None = None
    """A column that identifies each row, so that the study survives sorting and added rows."""
    weights: str | None = None
    """A column of weights, for fitting and scoring."""
    effort: str | None = None
    """A column of hours, area or trap nights. Every model then predicts a rate times the effort."""
    groups: str | None = None
    """A column of sites, plots or subjects; by default, new ones are predicted. A,B combines columns."""
    same_groups: bool = False
    """New rows will come from the groups already sampled, so hold out rows or dates within each."""
    time: str | None = None
    """A column of dates or years; models are then validated on later rows."""
    horizon: int | None = None
    """Forecast 1 to this many steps ahead, from each series' own past. --groups names the series."""
    coords: str | None = None
    """The coordinate columns, as X,Y or LON,LAT."""
    crs: str | None = None
    """What the coordinates are: lonlat, planar, an EPSG code, a PROJ string or WKT."""
    no_coords: bool = False
    """Don't take columns named longitude and latitude as coordinates."""
    domain: Path | None = None
    """Where the model will predict: a table of points, or a polygon or raster file."""
    rasters: Values = ()
    """A raster or a folder of them, whose layers are read at each row as predictors. May be repeated."""
    draw_background: int | None = None
    """Take the rows as presences, and draw this many cells of the rasters as background, such as 10000."""
    bias: Path | None = None
    """A raster of how hard people looked. Background is drawn in proportion to it."""
    study_area: Path | None = None
    """A polygon file. Cells of the rasters beyond it give no background, and their rows are dropped."""
    presence_background: bool = False
    """The negative class is background, not absence."""
    task: str | None = None
    """classification or regression, where the target could be either."""
    positive: str | None = None
    """The class that counts as positive. By default, the one that isn't the other's negation."""


@Parameter(name="*", group=FOLDS)
@dataclass(frozen=True, kw_only=True)
class Splitting:
    cv: str | None = None
    """The folds, such as kfold:k=10,repeats=3 or loo. By default the columns' roles choose."""
    test_size: float | None = None
    """The share of rows to seal for the test: 0.2 by default, and 0 for none."""
    test_column: str | None = None
    """Instead, a column that marks the test rows."""
    test_value: str = "test"
    """What marks them in that column."""
    seed: int = 0
    """For everything that is random."""


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class Reading:
    sheet: str | None = None
    """The workbook's sheet, by name or counted from 1."""
    encoding: str | None = None
    """The text encoding, if it isn't UTF-8, UTF-16 or Windows-1252."""
    separator: str | None = None
    """The character between cells, or tab or space."""
    header: int | None = None
    """The row that holds the column names, counted from 1; 0 if there is none."""
    decimal: str | None = None
    """The decimal mark: point or comma."""
    date_order: str | None = None
    """How to read 01/02/03: dmy, mdy or ymd."""
    first_year: int | None = None
    """The earliest year that two digits stand for, such as 1920."""
    hemisphere: str | None = None
    """Where coordinates without a sign lie: NW, SW, NE or SE."""
    missing: Values = ()
    """A value that means "missing", such as -999. May be repeated."""
    literal: Values = ()
    """A value that looks like a missing-value code but is real. May be repeated."""
    categorical: str | None = None
    """Columns that hold categories whatever they look like, as A,B."""
    keep_case: bool = False
    """Keep labels apart that differ only in letter case."""


@Parameter(name="*", group=MORE)
@dataclass(frozen=True, kw_only=True)
class FurtherAnalyses:
    nested: bool = False
    """Validate the whole procedure, choosing again inside each fold."""
    permutations: int = 0
    """Run a permutation test with this many shuffles, such as 199."""
    learning_curve: Annotated[bool | None, Parameter(negative_bool="no-")] = None
    """Add a learning curve to the report. By default there is one where it is quick."""
    intervals: Annotated[Values, Parameter(name="--interval")] = ()
    """Also give the interval of corrected-t or conservative-z. May be repeated."""
    by: Values = ()
    """Also give the score for each value of this column, such as a site or year. A,B gives both."""


def names_in(text: str | None) -> list[str] | None:
    """A,B as a list. A name that holds a comma goes in double quotes."""
    if text is None:
        return None
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]
