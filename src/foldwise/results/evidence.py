"""The types of the numbers behind the plots, which `evidence` gathers and a study stores as JSON."""

from typing import Any, NotRequired, TypedDict


class SplitParts(TypedDict):
    splits: list[int]  # numbered from 1
    parts: list[str]  # per split, a letter per row: training, validation or unused


class FoldDiagram(SplitParts):
    by: str  # what the rows are ordered by
    rows: int
    marks: NotRequired[list[str]]  # evenly spaced times


class DomainCells(TypedDict):
    cells: list[list[int]]
    extent: list[float]


class FoldMap(SplitParts):
    x: list[float]
    y: list[float]
    lonlat: bool
    domain: NotRequired[DomainCells]


class PlaceValues(TypedDict):
    """A mean of the held-out rows at each place."""

    x: list[float]
    y: list[float]
    values: list[float | None]
    lonlat: bool
    gridded: bool  # then a place is a cell of a grid
    outside: NotRequired[float]  # the share of rows beyond the area of applicability


class PredictionMap(TypedDict):
    """Evenly spaced cells of the rasters, from the top left."""

    band: str
    values: list[list[float | None]]
    outside: list[str]  # per row, an x for each cell beyond the area of applicability
    aspect: float  # its height over its width
    width: NotRequired[float]  # across its middle
    in_metres: NotRequired[bool]  # or else in the rasters' unknown units
    x: list[float]  # of some training rows, or presences, as shares of those
    y: list[float]


class DecisionBoundary(TypedDict):
    extent: list[float]
    probability: NotRequired[list[list[float]]]  # for two classes; otherwise `predicted`
    predicted: NotRequired[list[list[float]]]
    x: list[float]
    y: list[float]
    classes: list[int]


class FitScatter(TypedDict, total=False):
    """The points themselves, or for many rows their counts in a grid."""

    observed: list[float]
    predicted: list[float]
    cells: list[list[int]]
    range: list[float]


class TimeSeries(TypedDict):
    at: list[float]
    observed: list[float]
    predicted: list[float]
    dated: bool  # then `at` is in days since 1970
    averaged: bool


class Band(TypedDict):
    at: list[float]
    low: list[float | None]
    high: list[float | None]


class IntervalBands(TypedDict):
    """The mean ends of the rows' prediction intervals."""

    level: float
    by_prediction: Band
    by_time: NotRequired[Band]  # `at` is as in the time series


class CalibrationCurve(TypedDict):
    stated: list[float]
    observed: list[float]


class ThresholdRates(TypedDict):
    recall: list[float | None]
    specificity: list[float | None]
    precision: list[float | None]


class TimedValues(TypedDict):
    at: list[float]  # as in the time series
    values: list[float]


class SeriesPanel(TypedDict):
    name: str | None
    observed: TimedValues
    nearest: TimedValues  # the held-out forecasts of the shortest leads
    furthest: TimedValues  # and of the longest
    next: NotRequired[TimedValues]
    fans: NotRequired[list[Band]]  # around `next`, for each level


class SeriesPanels(TypedDict):
    """The recent past of some series, with their forecasts. With an effort, all values are rates."""

    panels: list[SeriesPanel]
    dated: bool
    origin: str  # of the next forecasts
    levels: list[float]
    leads: list[int]  # the longest of `nearest`, and the shortest of `furthest`


class PredictionSummary(TypedDict):
    """One model's predictions for the validation or the test rows. The task decides which keys it has."""

    rows: int
    fit: NotRequired[FitScatter]
    tolerance: NotRequired[list[float]]
    confusion: NotRequired[list[list[float]]]
    roc: NotRequired[list[float] | None]
    calibration: NotRequired[CalibrationCurve]
    threshold: NotRequired[ThresholdRates]
    time: NotRequired[TimeSeries]
    intervals: NotRequired[IntervalBands]
    series: NotRequired[SeriesPanels]


class ResponseCurve(TypedDict):
    predictor: str
    kind: str  # "number", "category" or "date"
    values: list[Any]
    rug: list[Any]  # evenly spaced quantiles of the training rows' values
    scale: str  # averaged: "value", "probability", "suitability", "decision", or the "share" given a class
    outcomes: list[str | int | float | bool | None]  # classes; the next three have a line for each
    predicted: list[list[float | None]]
    low: list[list[float | None]]
    high: list[list[float | None]]
    rows: int  # averaged over
    folds: int  # whose fits `low` and `high` span


class Evidence(TypedDict):
    folds: FoldDiagram
    validation: PredictionSummary
    unit: NotRequired[float]  # the metres in a unit of x, if the coordinates are in a known projection
    map: NotRequired[FoldMap]
    prediction_map: NotRequired[PredictionMap]
    errors: NotRequired[PlaceValues]
    applicability: NotRequired[PlaceValues]
    boundary: NotRequired[DecisionBoundary | None]
    responses: NotRequired[list[ResponseCurve]]
    test: NotRequired[PredictionSummary | None]  # stored with the test, and added for a report
