"""A call to a drop-in, turned into `Work` where the engines can serve it."""

import builtins
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn import exceptions, get_config
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import LeaveOneOut, check_cv
from sklearn.utils import indexable
from sklearn.utils.multiclass import type_of_target

from foldwise import running
from foldwise.core.arrays import Ints
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.engines import engine_for
from foldwise.engines.protocol import Engine, SharedFitEngine
from foldwise.models import estimators
from foldwise.models.estimators import weight_key
from foldwise.models.estimators.private_names import has_callbacks
from foldwise.running.plans import make_plans


class NotOursError(Exception):
    """Scikit-learn should take this call: to run it, or to fail or warn in its own words."""


def require(condition: object) -> None:
    """Hand the call to scikit-learn unless the condition holds."""
    if not condition:
        raise NotOursError


@dataclass(eq=False, kw_only=True)
class Request:
    """The arguments that all six drop-ins share."""

    estimator: Any
    X: Any
    y: Any
    groups: Any
    params: Any  # for the estimator's `fit`
    cv: Any  # replaced by the splits once they are drawn, so that scikit-learn would use the same ones
    n_jobs: Any
    verbose: Any
    pre_dispatch: Any
    error_score: Any = np.nan

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> "Request":
        return cls(**{field.name: arguments[field.name] for field in fields(cls) if field.name in arguments})

    def finals(self, grid: Sequence[Mapping[str, Any]]) -> list[Any]:
        """The candidates' final estimators, provided that the call is a plain one which stands to gain."""
        config = get_config()
        require(grid and self.y is not None and isinstance(self.params, dict | None))
        require(not config["array_api_dispatch"])
        require(not config["enable_metadata_routing"] or (self.groups is None and not self.params))
        require(isinstance(self.verbose, Integral) and not self.verbose)
        require(isinstance(self.n_jobs, Integral | None) and isinstance(self.pre_dispatch, Integral | str))
        require(isinstance(self.error_score, Real) or str(self.error_score) == "raise")
        finals = _finals_if_faster(self.estimator, grid)
        require(finals and not any(map(has_callbacks, [self.estimator, *finals])))
        require(all(map(is_classifier if is_classifier(self.estimator) else is_regressor, finals)))
        return finals

    def work(self, grid: Sequence[Mapping[str, Any]], finals: Sequence[Any], *, proba: bool) -> running.Work:
        classifies = is_classifier(self.estimator)
        try:
            X, y, groups = indexable(self.X, self.y, self.groups)
            target = np.asarray(y)
            require(target.ndim == 1 and (classifies or target.dtype.kind in "fiu"))
            require(
                not classifies or target.dtype.kind in "iub" or type_of_target(y) in ("binary", "multiclass")
            )
            classes = np.unique(target) if classifies else None
            weights = self._weights(finals, len(target))
            self.cv = check_cv(self.cv, y, classifier=classifies)
            self.cv = _as_folds(self.cv, X, y, groups, len(target))
        except Exception as error:
            raise NotOursError from error
        return running.Work(self.estimator, grid, X, target, classes, self.cv, weights, proba=proba)

    def run(self, work: running.Work) -> running.Outcome:
        # Leave-p-out in closed form has no splits to score one by one.
        listed = replace(work, folds=replace(work.folds, leave_out=None))
        try:
            outcome = running.run(listed, running.RunSettings(n_jobs=self.n_jobs, seed=None))
        except InputError as error:  # such as a limit, which scikit-learn doesn't have
            raise NotOursError from error
        require(not outcome.failures)
        require(not work.proba or outcome.predictions.proba is not None)
        for notice in outcome.warnings:
            category = getattr(exceptions, notice.category, None) or getattr(builtins, notice.category, None)
            warnings.warn(notice.message, category or UserWarning, stacklevel=4)
        return outcome

    def _weights(self, finals: Sequence[Any], n_rows: int) -> Any:
        """The final estimator's `sample_weight`, which is the only fit parameter that engines know."""
        if not self.params:
            return None
        key = weight_key(self.estimator)
        require(self.params.keys() == {key} and all(weight_key(final) == "sample_weight" for final in finals))
        require(key == "sample_weight" or estimators.is_sklearn(self.estimator, "Pipeline"))
        if self.params[key] is None:
            return None
        weights = np.asarray(self.params[key], dtype=np.float64)
        require(weights.shape == (n_rows,))
        return weights


def _finals_if_faster(estimator: Any, grid: Sequence[Mapping[str, Any]]) -> list[Any]:
    """The candidates' final estimators if an engine gains on any or they share preprocessing, or none."""
    values = (value for params in grid for value in params.values())
    if not any(hasattr(value, "fit") or isinstance(value, list) for value in values):  # no step is swapped
        final = estimators.steps(estimator, estimators.is_plain_pipeline)[-1][1]
        engine = engine_for(type(final))
        if isinstance(engine, Engine) or _shares_preprocessing(estimator, grid):
            return [final]
        if engine is None:
            return []
    plans, errors = make_plans(estimator, grid)
    shared = [
        (plan.final.kind, plan.engine.shared(plan.final.kind, plan.settings))
        for plan in plans
        if isinstance(plan.engine, SharedFitEngine)
    ]
    gains = len(set(shared)) < len(shared) or any(isinstance(plan.engine, Engine) for plan in plans)
    return [final.template for final in {plan.final for plan in plans}] if gains and not errors else []


def _shares_preprocessing(estimator: Any, grid: Sequence[Mapping[str, Any]]) -> bool:
    """Whether only the last step varies, in a pipeline of scikit-learn's own steps."""
    if len(grid) < 2 or not estimators.is_plain_pipeline(estimator) or estimator.memory:
        return False
    *earlier, (path, last) = steps = estimators.steps(estimator)
    own = all(estimators.library_of(step) == "sklearn" for _, step in steps)
    varied = all(key.startswith(path) for params in grid for key in params)
    return bool(earlier) and own and varied and len(list(estimators.parts(last))) == 1


def trains_on_every_class(work: running.Work) -> bool:
    """Whether every split's training rows hold every class.

    Otherwise scikit-learn has fewer columns of probabilities, and says so.
    """
    assert work.classes is not None
    labels, n_classes, layout = np.searchsorted(work.classes, work.y), len(work.classes), work.folds.layout
    if not work.folds.complementary:
        return all(np.bincount(labels[train], minlength=n_classes).all() for train, _ in work.folds)
    return bool((class_counts(labels[layout.rows], n_classes, layout) < np.bincount(labels)).all())


def class_counts(labels: Ints, n_classes: int, layout: Layout) -> Ints:
    """How many held-out rows of each class each split has."""
    cells = layout.split * n_classes + labels
    return np.bincount(cells, minlength=layout.n_splits * n_classes).reshape(-1, n_classes)


def _as_folds(cv: Any, X: Any, y: Any, groups: Any, n_rows: int) -> Folds:
    if isinstance(cv, Folds):
        require(cv.n_rows == n_rows)
        return cv
    if type(cv) is LeaveOneOut and groups is None and n_rows > 1:
        return Folds.from_labels(np.arange(n_rows), scheme="loo")
    pairs = (_positions(pair, n_rows) for pair in cv.split(X, y, groups=groups))
    folds = Folds.from_pairs(pairs, n_rows, scheme="custom")
    require(not hasattr(cv, "get_n_splits") or cv.get_n_splits(X, y, groups=groups) == folds.n_splits)
    return folds


def _positions(pair: tuple[Any, Any], n_rows: int) -> tuple[Ints, Ints]:
    train, held_out = map(np.asarray, pair)
    for rows in (train, held_out):
        require(rows.ndim == 1 and rows.dtype.kind in "iu" and rows.min() >= 0 and rows.max() < n_rows)
    return train.astype(np.intp), held_out.astype(np.intp)
