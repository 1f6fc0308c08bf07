"""The types of a result, as `to_dict()` returns it and `--json` prints it.

Every value is strict JSON, so a figure that doesn't exist is None and never NaN.
"""

from collections.abc import Mapping
from math import isfinite
from typing import Any, Literal, NotRequired, TypedDict, TypeVar, cast

from foldwise.core.question import QuestionDict
from foldwise.core.target_kinds import CLASSES, NUMBER, PRESENCES, TargetKind
from foldwise.results.effects import EffectsDict
from foldwise.results.forward import ForwardDict

T = TypeVar("T")
# On which a candidate was chosen.
Ground = Literal["only", "best", "simplest-within", "blend-unbeaten", "baseline-unbeaten"]


def strict(value: T) -> T:
    """A copy in plain lists, dictionaries and numbers, with None for NaN and the infinities."""
    plain: object = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(plain, float) and not isfinite(plain):
        plain = None
    elif isinstance(plain, Mapping):
        plain = {key: strict(item) for key, item in plain.items()}
    elif isinstance(plain, list | tuple):
        plain = [strict(item) for item in plain]
    return cast(T, plain)


class RolesDict(TypedDict):
    groups: str | None
    time: str | None
    coords: list[str] | None
    crs: str | None  # "lonlat", "planar", a code such as "EPSG:32633", a PROJ string or WKT
    weights: str | None
    id: str | None
    effort: str | None
    presence_background: bool


class RastersDict(TypedDict):
    layers: list[str]
    drawn: int  # cells of background
    bias: str | None  # the layer that they were drawn in proportion to
    polygons: bool  # whether the rows are the cells of polygons
    test_polygons: bool  # whether those of a separate test table are


class RowsDict(TypedDict):
    read: int
    used: int
    train: int
    test: int
    left_out: int


class PresencesDict(TypedDict):
    """How many of the rows are presences. The others are background."""

    used: int
    train: int


class FoldsDict(TypedDict):
    scheme: str
    splits: int
    description: str
    purpose: str
    unit: str
    never_validated: int
    details: dict[str, Any]


class CvDict(FoldsDict):
    sampling_error: float | None


class MetricDict(TypedDict):
    score: float | None
    mean: float | None
    sd: float | None
    train_mean: float | None
    train_sd: float | None


class NamedCandidateDict(TypedDict):
    name: str
    model: str
    family: str
    params: dict[str, Any]


class CandidateDict(NamedCandidateDict):
    engine: str
    declined: str | None
    failure: str | None
    score: float | None
    threshold: float | None
    metrics: dict[str, MetricDict]


class ModelDict(TypedDict):
    estimator: str  # a built-in model's name, or your estimator's steps with their settings
    transform: str | None
    offset: str | None
    features: list[str] | None  # the predictors that it was limited to
    formula: NotRequired[str]  # its terms
    select: NotRequired[str]  # how its predictors were chosen


class MemberDict(TypedDict):
    name: str
    weight: float


class SelectedDict(NamedCandidateDict):
    features: list[str]
    columns: list[str]  # of the table: those that its features are, or are derived from
    members: list[MemberDict] | None  # of a blend
    score: float
    index: int
    rule: str
    ground: Ground
    reason: str  # the ground, in words
    ties: list[str]
    threshold: float | None
    tuned_for: str | None


class BoundsDict(TypedDict):
    low: float | None
    high: float | None


class EstimateDict(BoundsDict):
    value: float | None
    method: str
    metric: str
    of: str
    unit: str
    units: int
    reason: str | None
    level: float


class IntervalDict(EstimateDict):
    purpose: str


class NestedDict(EstimateDict):
    wins: dict[str, int]


class BaselineDict(BoundsDict):
    score: float
    rule: str | None  # what it does, in words
    effort: str | None
    difference: float | None
    beaten: bool | None
    model: NotRequired[str]  # of a forecast: the null model that it is


class ComparisonDict(BoundsDict):
    name: str
    model: str
    difference: float | None
    indistinguishable: bool


class RandomFoldsDict(TypedDict):
    score: float | None


class TermDict(TypedDict):
    outcome: str | int | float | bool | None
    term: str
    value: float
    sd: float | None


class CoefficientsDict(TypedDict):
    link: str
    terms: list[TermDict]


class ImportanceDict(TypedDict):
    feature: str
    value: float
    sd: float | None
    cluster: NotRequired[str]  # the leader of the correlated predictors that it was shuffled with


class LearningPointDict(TypedDict):
    rows: int
    train: float | None
    validation: float
    sd: float | None


class PermutationDict(TypedDict):
    p_value: float
    permutations: int


class PercentilesDict(TypedDict):  # the 0th to the 99th
    sample: list[float]
    domain: list[float]
    folds: list[float] | None


class DistancesDict(TypedDict):
    unit: str | None
    median_sample: float
    median_domain: float
    median_folds: float | None
    w_sample: float
    w_folds: float | None
    clustered: bool
    percentiles: PercentilesDict


class VariogramDict(TypedDict):
    range: float
    levels_off: bool
    model: str
    nugget: float
    sill: float
    distances: list[float]
    semivariances: list[float]
    pairs: list[int]
    rows: int


class SortingBiasDict(TypedDict):
    presence_distance: float
    absence_distance: float
    null_auc: float | None
    ratio: float | None


class SpatialDict(TypedDict):
    distances: DistancesDict
    variogram: VariogramDict | None
    sorting_bias: SortingBiasDict | None


class FindingDict(TypedDict):
    code: str
    message: str
    remedy: str
    evidence: dict[str, Any]


class PredictionIntervalsDict(TypedDict):
    level: float
    held: int | None  # of the test rows
    withheld: int  # the test rows that were given no interval
    coverage: float | None  # `held`, as a share of the others
    median_width: float | None
    reason: str | None  # why there are none


class ErrorMatrixDict(TypedDict):
    classes: list[Any]
    counts: list[list[int]]  # a list for each predicted class, of its rows in each observed class
    users_accuracy: list[float | None]  # the share of each class's predictions that were right
    producers_accuracy: list[float | None]  # the share of each class's observations that were found


class ExpectedDict(BoundsDict):
    """The score that a test is checked against."""

    value: float | None


class RecordedTestDict(BoundsDict):
    """A test as the study stores it."""

    method: str
    reason: str | None
    score: float | None
    baseline: float | None  # on the same rows
    bias: float | None  # the mean of observed minus predicted: a number, or the positive class's share
    prediction_intervals: PredictionIntervalsDict | None  # None for classes
    error_matrix: ErrorMatrixDict | None  # None for a number or presences, and in formats 1 and 2
    metrics: dict[str, float | None]
    selection: str
    rows: int
    forecasts: NotRequired[int]  # with a horizon: those made of the rows, which the other figures count
    at_these_leads: NotRequired[ExpectedDict]  # the validation score, if they look less or more far ahead
    notes: list[str]


class TestDict(RecordedTestDict):
    holds: bool | None  # False if the score is worse than the estimate by more than chance; None if unknown
    opened: int


class LeftOutDict(RecordedTestDict):
    """The tested model's scores on rows that were neither trained nor tested on."""

    part: Literal["later", "beside"]  # they follow the test period, or lie around the test rows
    holds: bool | None


class WildValueDict(TypedDict):
    predictor: str | None  # that has the `observed` value; None for the target
    observed: float
    predicted: float | None  # for the target


class WildRowDict(WildValueDict):
    row: int | None  # as in the user's table


class FurtherDict(TypedDict):
    """The checks of the rows that the model of all rows learns from, besides the training rows."""

    left_out: list[LeftOutDict]
    wild: list[WildRowDict]  # the worst of those that it doesn't learn from
    wild_count: int


class SubgroupDict(BoundsDict):
    value: str
    rows: int  # that were held out
    score: float | None
    baseline: float | None
    nulls: NotRequired[dict[str, float | None]]  # of a forecast: each null model's score
    unit: str  # what its interval resamples
    reason: str | None  # why it has no score, or no interval


class ScoresByDict(TypedDict):
    column: str
    metric: str
    subgroups: list[SubgroupDict]


class ForecastDict(TypedDict):
    series: int
    origin: str  # the last step of the training rows
    known_ahead: list[str]  # the chosen model's predictors that change within a series
    useful_leads: list[int] | None  # at which it clearly beats both null models; None if that can't be tested


class ResultHeader(TypedDict):
    """The entries that open the result of an evaluation and of a selection."""

    version: str
    source: str | None
    target: str
    task: Literal["classification", "regression"]
    counts: bool  # whether the target is a count
    classes: list[str | int | float | bool]
    positive: str | int | float | bool | None
    seed: int
    command: str | None
    versions: dict[str, str]
    roles: RolesDict
    question: QuestionDict  # that the folds ask
    rasters: RastersDict | None
    notes: list[str]
    features: list[str]
    rows: RowsDict
    presences: PresencesDict | None
    test_caveats: list[str]
    test_design: str | None


class EvaluationResult(ResultHeader):
    metric: str
    cv: FoldsDict
    candidates: list[CandidateDict]
    opened: int


class UntestedResult(ResultHeader):
    """All that is known of a selection without the test rows, as the study stores it."""

    metric: str
    better: Literal["lower", "higher", "zero"]
    cv: CvDict
    candidates: list[CandidateDict]
    models: dict[str, ModelDict]  # by name
    selected: SelectedDict
    estimate: IntervalDict
    intervals: list[IntervalDict]
    baseline: BaselineDict | None
    geographic_null: BaselineDict | None  # by AUC
    comparison: list[ComparisonDict]
    indistinguishable: list[str]
    default_models: bool  # whether the user left the list of models to foldwise
    simplest: str | None  # the best candidate of the simplest model that is not shown to be worse
    random_folds: RandomFoldsDict | None
    coefficients: CoefficientsDict | None
    effects: NotRequired[EffectsDict]  # of a formula
    forward: NotRequired[ForwardDict]  # of forward selection
    importance: list[ImportanceDict] | None
    learning_curve: list[LearningPointDict] | None
    nested: NestedDict | None
    permutation: PermutationDict | None
    spatial: SpatialDict | None
    scores_by: list[ScoresByDict]
    forecast: NotRequired[ForecastDict]  # with a horizon
    findings: list[FindingDict]


class Result(UntestedResult):
    test: TestDict | None
    further: FurtherDict | None  # None until the test
    opened: int


def target_kind(result: ResultHeader) -> TargetKind:
    """The kind of target that a result is about."""
    if result["roles"]["presence_background"]:
        return PRESENCES
    return CLASSES if result["classes"] else NUMBER
