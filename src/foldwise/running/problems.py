"""Turns a table into the dense arrays that engines take, or says why it can't be."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import check_array

from foldwise.core.arrays import Floats, Ints
from foldwise.core.folds import Folds, Layout
from foldwise.engines.protocol import DeclinedError, Gaps, Problem, Scaling
from foldwise.models import estimators, private_names, release
from foldwise.running import whole_table
from foldwise.running.plans import Plan, Step
from foldwise.running.work import Work, take

MOST_EXPANDED_CELLS = 2**28
_MOST_DENSE_COLUMNS, _MOST_DENSE_CELLS = 300, 2**25
_FEW_SPLITS = 30  # up to here, gaps are filled split by split


def for_all_splits(work: Work, plan: Plan, columns: Ints | None, *, listed: bool = True) -> Problem:
    """Possible where the preprocessing learns nothing but a scale, which engines learn for each split.

    If the splits are `listed`, it may also learn levels, and means for the gaps.
    """
    steps, table, codes = list(plan.preprocessing), take(work.X, columns, axis=1), None
    outputs = {private_names.output_setting(step.template) for step in steps}
    framed = {work.config["transform_output"], *outputs} - {None, "default"} or not isinstance(
        work.X, np.ndarray
    )
    if listed and len(steps) == 1 and not framed and (parts := whole_table.opened(steps[0], table)):
        steps, table, codes = parts
    imputers, column_major = [], codes is not None and table.flags.f_contiguous
    while steps and _only_fills_gaps(steps[0]):
        imputers.append(steps.pop(0))
    centred = _only_moves_origin(steps, plan) and bool(steps.pop(0))
    expansion = steps.pop(0) if steps and _is(steps[0], "PolynomialFeatures") else None
    scaler = steps.pop(0).template if steps and _is(steps[0], "StandardScaler") else None
    if steps:
        raise DeclinedError(f"{steps[0].kind.__name__} is fitted anew for each split")
    target, gaps, irregular = _target(work), None, np.zeros(1, dtype=bool)
    if listed and not (expansion or framed) and _can_share_gaps(work, plan, imputers, table):
        table, gaps, irregular = whole_table.filled(table, work.folds)
    with_missing = bool(plan.array_engine and plan.array_engine.takes_missing and not plan.preprocessing)
    X, integers = as_matrix(table, with_missing=with_missing)
    X = X if expansion is None else _expanded(X - X.mean(axis=0) if centred else X, expansion)
    scaling = scaler and Scaling(bool(scaler.with_mean), bool(scaler.with_std))
    if codes is not None:
        indicators, lacking = whole_table.indicators(codes, work.folds)
        scaling, irregular = scaling and replace(scaling, columns=X.shape[1]), irregular | lacking
        added = [(0, 0), (0, indicators.shape[1])]
        gaps = gaps and Gaps(np.pad(gaps.missing, added), np.pad(gaps.moves, added))
        X = as_matrix(np.hstack([X, indicators]))[0]
    if irregular.mean() > 0.5 or (gaps and X.shape[1] > len(X)):
        raise DeclinedError("the levels or the means for the gaps are learned anew for each split")
    return Problem(
        X=X,
        y=target,
        folds=work.folds,
        n_classes=work.n_classes,
        weights=_weights(work, plan),
        scaling=scaling,
        gaps=gaps,
        irregular=np.flatnonzero(irregular).tolist(),
        integers=integers and not (imputers or expansion or scaler),
        row_major=not framed and codes is None and (expansion is None or expansion.settings["order"] == "C"),
        column_major=column_major and expansion is None,
    )


def for_one_split(work: Work, plan: Plan, split: int, parts: Sequence[Any], *, densify: bool) -> Problem:
    """The split's preprocessed training rows followed by its held-out ones."""
    target, train = _target(work), work.folds.train(split)
    if densify and issparse(parts[0]):
        width = parts[0].shape[1]
        if width <= _MOST_DENSE_COLUMNS and width * work.folds.n_rows <= _MOST_DENSE_CELLS:
            parts = [part.toarray() if issparse(part) else part for part in parts]
    matrices, integers = zip(*map(as_matrix, parts), strict=True)
    X, rows = np.concatenate(matrices), np.concatenate([train, work.folds.validation(split)])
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


def _is(step: Step, name: str) -> bool:
    return estimators.is_sklearn(step.kind, name) and not step.invalid


def _only_fills_gaps(step: Step) -> bool:
    if not _is(step, "SimpleImputer"):
        return False
    gap, settings = step.settings["missing_values"], step.settings
    plain = settings["strategy"] in ("mean", "median") and not settings["add_indicator"]
    return plain and isinstance(gap, float) and bool(np.isnan(gap))


def _can_share_gaps(work: Work, plan: Plan, imputers: Sequence[Step], table: Any) -> bool:
    by_mean = [(each.settings["strategy"], each.settings["keep_empty_features"]) for each in imputers]
    taken = plan.array_engine and plan.array_engine.fills_gaps and work.folds.n_splits > _FEW_SPLITS
    plain = type(table) is np.ndarray and table.dtype == np.float64 and table.ndim == 2
    # The trial on an unchecked release has one split, so it wouldn't come this way.
    return bool(
        by_mean == [("mean", True)] and taken and plain and release.is_checked() and np.isnan(table).any()
    )


def _only_moves_origin(steps: Sequence[Step], plan: Plan) -> bool:
    """Least squares fits the same polynomial about any origin, so one origin serves every split."""
    if len(steps) < 2 or not (_is(steps[0], "StandardScaler") and _is(steps[1], "PolynomialFeatures")):
        return False
    centring, settings = steps[0].settings, plan.settings
    plain = estimators.is_least_squares(plan.final.kind) and not plan.final.invalid
    plain = plain and settings["fit_intercept"] and not settings["positive"]
    complete = isinstance(steps[1].settings["degree"], int)
    return bool(plain and complete and centring["with_mean"] and not centring["with_std"])


def _expanded(X: Floats, step: Step) -> Floats:
    """Polynomial terms learn nothing from the rows, so all splits can share them."""
    try:
        expansion = step.kind(**step.settings).set_output(transform="default").fit(X[:1])
    except ValueError as error:
        raise DeclinedError(str(error)) from None
    if len(X) * expansion.n_output_features_ > MOST_EXPANDED_CELLS:
        raise DeclinedError("the polynomial terms are too many to keep")
    with np.errstate(over="ignore"):
        return as_matrix(expansion.transform(X))[0]
