"""Turns a table into the dense arrays that engines take, or says why it can't be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from foldwise.core.arrays import Floats, Ints
from foldwise.core.folds import Folds, Layout
from foldwise.engines.protocol import DeclinedError, Gaps, Problem, Scaling
from foldwise.models import estimators
from foldwise.models.estimators import private_names, release
from foldwise.running import whole_table
from foldwise.running.plans import PipelineStep, Plan
from foldwise.running.work import Work, take

MOST_EXPANDED_CELLS = 2**28
_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 300, 2**25
_FEW_SPLITS = 30  # up to here, gaps are filled split by split


@dataclass(frozen=True, kw_only=True)
class _SharedSteps:
    """Preprocessing that needs no fit for each split, in the order in which it is applied."""

    imputers: list[PipelineStep]
    centred: bool  # whether the columns are centred before their powers are taken
    expansion: PipelineStep | None  # into polynomial terms
    scaling: Scaling | None  # which engines learn for each split themselves

    @classmethod
    def of(cls, steps: Sequence[PipelineStep], plan: Plan) -> "_SharedSteps":
        """Recognise the steps, or decline at the first that splits can't share."""
        left = list(steps)
        imputers = []
        while left and _only_fills_gaps(left[0]):
            imputers.append(left.pop(0))
        centred = _only_moves_origin(left, plan)
        if centred:
            left.pop(0)
        expansion = None
        if left and _is(left[0], "PolynomialFeatures"):
            expansion = left.pop(0)
        scaling = None
        if left and _is(left[0], "StandardScaler"):
            scaler = left.pop(0).template
            scaling = Scaling(centre=bool(scaler.with_mean), scale=bool(scaler.with_std))
        if left:
            raise DeclinedError(f"{left[0].kind.__name__} is fitted anew for each split")
        return cls(imputers=imputers, centred=centred, expansion=expansion, scaling=scaling)


def for_all_splits(work: Work, plan: Plan, columns: Ints | None, *, listed: bool = True) -> Problem:
    """One problem that stands for the plan's preprocessed rows on every split. May raise `DeclinedError`.

    The preprocessing may learn a scale, which engines learn for each split. If the splits are `listed`, it
    may also learn the levels of categories, and means for the gaps.
    """
    table = take(work.X, columns, axis=1)
    steps = plan.preprocessing
    plain_arrays = _passes_plain_arrays(work, steps)
    parts = None
    if listed and plain_arrays and len(steps) == 1:
        parts = whole_table.opened(steps[0], table)
    if parts is None:
        problem = _of_numbers(work, plan, steps, table, listed=listed, plain_arrays=plain_arrays)
    else:
        numeric_steps, numbers, codes = parts
        problem = _of_numbers(work, plan, numeric_steps, numbers, listed=True, plain_arrays=True)
        expanded = any(_is(step, "PolynomialFeatures") for step in numeric_steps)
        problem = replace(problem, row_major=False, column_major=numbers.flags.f_contiguous and not expanded)
        problem = _with_indicators(problem, codes)
    mostly_irregular = 2 * len(problem.irregular) > work.folds.n_splits
    wide_with_gaps = problem.gaps is not None and problem.X.shape[1] > len(problem.X)
    if mostly_irregular or wide_with_gaps:
        raise DeclinedError("the levels or the means for the gaps are learned anew for each split")
    return problem


def _passes_plain_arrays(work: Work, steps: Sequence[PipelineStep]) -> bool:
    """Whether every step is given an array and gives one, rather than a frame or a sparse matrix."""
    outputs = {private_names.output_setting(step.template) for step in steps}
    outputs.add(work.config["transform_output"])
    return isinstance(work.X, np.ndarray) and outputs <= {None, "default"}


def _of_numbers(
    work: Work, plan: Plan, steps: Sequence[PipelineStep], table: Any, *, listed: bool, plain_arrays: bool
) -> Problem:
    """The problem for a table of numbers that goes through these steps."""
    shared = _SharedSteps.of(steps, plan)
    target = _target(work)
    gaps = None
    irregular = []
    if listed and plain_arrays and _can_share_gaps(work, plan, shared, table):
        table, gaps, far_from_means = whole_table.filled(table, work.folds)
        irregular = np.flatnonzero(far_from_means).tolist()
    with_missing = bool(plan.array_engine and plan.array_engine.takes_missing and not plan.preprocessing)
    X, integers = as_matrix(table, with_missing=with_missing)
    row_major = plain_arrays
    if shared.expansion is not None:
        X = _expanded(X - X.mean(axis=0) if shared.centred else X, shared.expansion)
        row_major = plain_arrays and shared.expansion.settings["order"] == "C"
    return Problem(
        X=X,
        y=target,
        folds=work.folds,
        n_classes=work.n_classes,
        weights=_weights(work, plan),
        scaling=shared.scaling,
        gaps=gaps,
        irregular=irregular,
        integers=integers and not steps,  # any step would turn them into floats
        row_major=row_major,
    )


def _with_indicators(problem: Problem, codes: Floats) -> Problem:
    """Add a column for each level of the categories. These are not scaled, and have no gaps."""
    indicators, lacks_a_level = whole_table.indicators(codes, problem.folds)
    X, _ = as_matrix(np.hstack([problem.X, indicators]))
    scaling = problem.scaling
    if scaling is not None:
        scaling = replace(scaling, columns=problem.X.shape[1])
    gaps = problem.gaps
    if gaps is not None:
        padding = [(0, 0), (0, indicators.shape[1])]
        gaps = Gaps(np.pad(gaps.missing, padding), np.pad(gaps.moves, padding))
    irregular = sorted({*problem.irregular, *np.flatnonzero(lacks_a_level).tolist()})
    return replace(problem, X=X, scaling=scaling, gaps=gaps, irregular=irregular)


def for_one_split(work: Work, plan: Plan, split: int, parts: Sequence[Any], *, densify: bool) -> Problem:
    """The problem of one split: its preprocessed training rows, followed by its held-out ones."""
    target = _target(work)
    train = work.folds.train(split)
    if densify and issparse(parts[0]):
        width = parts[0].shape[1]
        if width <= _MOST_DENSE_COLUMNS and width * work.folds.n_rows <= _MOST_DENSE_CELLS:
            parts = [part.toarray() if issparse(part) else part for part in parts]
    matrices, integers = zip(*map(as_matrix, parts), strict=True)
    X = np.concatenate(matrices)
    rows = np.concatenate([train, work.folds.validation(split)])
    if len(X) != len(rows) or not X.shape[1]:
        raise DeclinedError("the preprocessing dropped rows, or every column")
    X.flags.writeable = False
    layout = Layout.of([np.arange(len(train), len(rows))])
    weights = _weights(work, plan)
    return Problem(
        X=X,
        y=target[rows],
        folds=Folds(scheme=work.folds.scheme, n_rows=len(rows), held_out=layout),
        n_classes=work.n_classes,
        weights=None if weights is None else weights[rows],
        integers=any(integers),
    )


def serves_any_columns(work: Work, plan: Plan) -> bool:
    """Whether candidates with different columns can share a problem that has them all."""
    try:
        as_matrix(work.X)
    except DeclinedError:
        return False
    return not any(
        _is(step, "PolynomialFeatures") or _is(step, "ColumnTransformer") for step in plan.preprocessing
    )


def as_matrix(X: Any, *, with_missing: bool = False) -> tuple[Floats, bool]:
    """Read-only rows, not copied if they are float64 already, and whether they were integers."""
    if issparse(X):
        raise DeclinedError("the predictors are a sparse matrix")
    if type(X) is not np.ndarray:
        if len({isinstance(name, str) for name in getattr(X, "columns", ())}) > 1:
            raise DeclinedError("only some of the columns have names")
        try:
            X = check_array(X, ensure_all_finite=False)
        except (TypeError, ValueError):
            raise DeclinedError("the predictors are not all numbers") from None
    if X.ndim != 2 or not len(X) or X.dtype.kind not in "fiub":
        raise DeclinedError("the predictors are not a table of numbers")
    if not _converts_exactly(X.dtype):
        raise DeclinedError(
            "the predictors are not in double precision, so the estimator would round differently"
        )
    values = np.asarray(X, dtype=np.float64).view()
    values.flags.writeable = False
    with np.errstate(all="ignore"):
        if not np.isfinite(np.nansum(values) if with_missing else values.sum()):
            raise DeclinedError("some predictors are missing or infinite")
    return values, X.dtype != np.float64


def _target(work: Work) -> NDArray[Any]:
    y, weights = work.y, work.weights
    if weights is not None and not (np.isfinite(weights).all() and weights.min() >= 0 < weights.max()):
        raise DeclinedError("the weights are negative, missing or all zero")
    if work.classes is not None:
        return work.class_positions
    if y.ndim != 1 or not _converts_exactly(y.dtype) or not np.isfinite(y).all():
        raise DeclinedError("the target is not one finite number in double precision for each row")
    return y.astype(np.float64, copy=False)


def _weights(work: Work, plan: Plan) -> Floats | None:
    return work.weights if work.weights is not None and estimators.weight_key(plan.final.template) else None


def _converts_exactly(dtype: np.dtype[Any]) -> bool:
    return dtype == np.float64 or dtype.kind in "iub"


def _is(step: PipelineStep, name: str) -> bool:
    return estimators.is_sklearn(step.kind, name) and not step.invalid


def _only_fills_gaps(step: PipelineStep) -> bool:
    if not _is(step, "SimpleImputer"):
        return False
    settings = step.settings
    gap = settings["missing_values"]
    plain = settings["strategy"] in ("mean", "median") and not settings["add_indicator"]
    return plain and isinstance(gap, float) and bool(np.isnan(gap))


def _can_share_gaps(work: Work, plan: Plan, shared: _SharedSteps, table: Any) -> bool:
    """Whether the table has gaps that are worth filling for all splits at once, and the engine can."""
    engine = plan.array_engine
    if engine is None or not engine.fills_gaps or work.folds.n_splits <= _FEW_SPLITS:
        return False
    if shared.expansion is not None or len(shared.imputers) != 1:
        return False
    imputer = shared.imputers[0].settings
    if imputer["strategy"] != "mean" or not imputer["keep_empty_features"]:
        return False
    if not release.is_checked():  # the trial on such a release has one split, so it wouldn't come this way
        return False
    plain = type(table) is np.ndarray and table.dtype == np.float64 and table.ndim == 2
    return bool(plain and np.isnan(table).any())


def _only_moves_origin(steps: Sequence[PipelineStep], plan: Plan) -> bool:
    """Whether the first step only centres the columns ahead of a least-squares polynomial.

    Least squares fits the same polynomial about any origin, so one origin serves every split.
    """
    if len(steps) < 2 or not (_is(steps[0], "StandardScaler") and _is(steps[1], "PolynomialFeatures")):
        return False
    centring = steps[0].settings
    settings = plan.settings
    plain = estimators.is_least_squares(plan.final.kind) and not plan.final.invalid
    plain = plain and settings["fit_intercept"] and not settings["positive"]
    complete = isinstance(steps[1].settings["degree"], int)
    return bool(plain and complete and centring["with_mean"] and not centring["with_std"])


def _expanded(X: Floats, step: PipelineStep) -> Floats:
    """The rows' polynomial terms. They learn nothing from the rows, so all splits can share them."""
    try:
        expansion = step.kind(**step.settings).set_output(transform="default").fit(X[:1])
    except ValueError as error:
        raise DeclinedError(str(error)) from None
    if len(X) * expansion.n_output_features_ > MOST_EXPANDED_CELLS:
        raise DeclinedError("the polynomial terms are too many to keep")
    with np.errstate(over="ignore"):
        return as_matrix(expansion.transform(X))[0]
