"""Drop-ins for scikit-learn's validation functions."""

from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from inspect import signature
from typing import Any, ParamSpec, TypeVar

import numpy as np
from sklearn import model_selection as theirs

from foldwise.model_selection.request import NotOursError, Request, require, trains_on_every_class
from foldwise.model_selection.scores import is_several, score_grid
from foldwise.models.estimators import release, stops_short

_TIGHT = 1e-7
P = ParamSpec("P")
R = TypeVar("R")


def _drop_in(ours: Callable[P, R]) -> Callable[P, R]:
    """Decorate a drop-in, so that scikit-learn's own function gets the calls that it can't be sure of.

    An unchecked release gets the call as it was made, since its arguments and defaults may be new. So does
    any release for an argument that only it has, such as `fit_params` in 1.7.
    """
    known = signature(ours).parameters.keys()

    @wraps(ours)
    def either(*arguments: P.args, **named: P.kwargs) -> R:
        usual = release.is_checked() and named.keys() <= known
        function: Callable[P, R] = ours if usual else getattr(theirs, ours.__name__)
        return function(*arguments, **named)

    return either


@_drop_in
def cross_validate(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, scoring: Any = None, cv: Any = None,
    n_jobs: int | None = None, verbose: int = 0, params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs", return_train_score: bool = False, return_estimator: bool = False,
    return_indices: bool = False, error_score: float | str = np.nan,
) -> dict[str, Any]:  # fmt: skip
    """`sklearn.model_selection.cross_validate`, sooner where an engine knows the estimator.

    Use it for several metrics at once, or for training scores too. Asking for the fitted estimators means
    fitting each of them, so that is no faster.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> scores = cross_validate(Ridge(alpha=0.1), X, y, scoring=["r2", "neg_mean_absolute_error"])
        >>> print(f"{scores['test_r2'].mean():.2f} {scores['test_neg_mean_absolute_error'].mean():.0f}")
        0.48 -45
    """
    request = Request.of(locals())
    flags = {
        "return_train_score": return_train_score,
        "return_estimator": return_estimator,
        "return_indices": return_indices,
    }
    with suppress(NotOursError):
        require(all(isinstance(flag, bool) for flag in flags.values()) and not return_estimator)
        scores = score_grid(request, [{}], scoring, train=return_train_score)
        results: dict[str, Any] = {"fit_time": scores.fit_time[0], "score_time": scores.score_time[0]}
        if return_indices:
            results["indices"] = dict(zip(("train", "test"), zip(*request.cv, strict=True), strict=True))
        for name in scores.test:
            results[f"test_{name}"] = scores.test[name][0]
            if return_train_score:
                results[f"train_{name}"] = scores.train[name][0]
        return results
    return dict(theirs.cross_validate(**vars(request), scoring=scoring, **flags))


@_drop_in
def cross_val_score(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, scoring: Any = None, cv: Any = None,
    n_jobs: int | None = None, verbose: int = 0, params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs", error_score: float | str = np.nan,
) -> Any:  # fmt: skip
    """`sklearn.model_selection.cross_val_score`, sooner where an engine knows the estimator.

    Use it for one model's score on each split. It gains most where the splits are many.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> cross_val_score(Ridge(alpha=0.1), X, y, cv=3).round(2).tolist()
        [0.46, 0.5, 0.51]
    """
    request = Request.of(locals())
    with suppress(NotOursError):
        require(not is_several(scoring))
        return score_grid(request, [{}], scoring, train=False).test["score"][0]
    return theirs.cross_val_score(**vars(request), scoring=scoring)


@_drop_in
def cross_val_predict(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, cv: Any = None, n_jobs: int | None = None,
    verbose: int = 0, params: dict[str, Any] | None = None, pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:  # fmt: skip
    """`sklearn.model_selection.cross_val_predict`, sooner for `predict` and `predict_proba`.

    Use it to plot or inspect each row's prediction from a fit that didn't see that row.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> cross_val_predict(Ridge(alpha=0.1), X, y)[:3].round().tolist()
        [199.0, 70.0, 172.0]
    """
    request = Request.of(locals())
    with suppress(NotOursError):
        return _predict(request, method)
    arguments = {name: value for name, value in vars(request).items() if name != "error_score"}
    return theirs.cross_val_predict(**arguments, method=method)


@_drop_in
def validation_curve(
    estimator: Any, X: Any, y: Any, *, param_name: str, param_range: Any, groups: Any = None, cv: Any = None,
    scoring: Any = None, n_jobs: int | None = None, pre_dispatch: int | str = "all", verbose: int = 0,
    error_score: float | str = np.nan, params: dict[str, Any] | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """`sklearn.model_selection.validation_curve`, with the whole range from one pass where possible.

    Use it to see where one setting starts to underfit or overfit. Each result has a row for each value.

    Examples:
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> train, held_out = validation_curve(Ridge(), X, y, param_name="alpha", param_range=[0.1, 1, 10])
        >>> held_out.mean(axis=1).round(2).tolist()
        [0.48, 0.41, 0.14]
    """
    request = Request.of(locals())
    with suppress(NotOursError):
        require(isinstance(param_name, str) and isinstance(param_range, list | tuple | range | np.ndarray))
        require(not is_several(scoring))
        scores = score_grid(request, [{param_name: value} for value in param_range], scoring, train=True)
        return scores.train["score"], scores.test["score"]
    train, test = theirs.validation_curve(
        **vars(request), param_name=param_name, param_range=param_range, scoring=scoring
    )
    return train, test


def _predict(request: Request, method: Any) -> Any:
    require(isinstance(method, str) and method in ("predict", "predict_proba"))
    finals = request.finals([{}])
    proba = method == "predict_proba"
    require(hasattr(request.estimator, method))
    # For probabilities scikit-learn renumbers the classes, which changes what weights by label mean.
    require(not proba or not isinstance(getattr(finals[0], "class_weight", None), dict))
    require(getattr(request.X, "dtype", None) != np.float32)  # its predictions would be too
    # Engines give the optimum. A score hardly feels a loose solver's error, but a prediction shows it.
    require(not stops_short(finals[0], _TIGHT))
    work = request.work([{}], finals, proba=proba)
    rows = work.folds.layout.rows
    require(len(rows) == len(work.y) and not len(work.folds.never_validated))
    require(not proba or trains_on_every_class(work))
    predictions = request.run(work).predictions
    values = predictions.predicted if predictions.proba is None else predictions.proba
    in_order = np.empty(values.shape[1:], dtype=values.dtype)
    in_order[rows] = values[0]
    return in_order if proba or work.classes is None else work.classes[in_order]
