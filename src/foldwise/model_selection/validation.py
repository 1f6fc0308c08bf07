"""Drop-ins for scikit-learn's validation functions."""

from contextlib import suppress
from typing import Any

import numpy as np
from sklearn import model_selection as theirs

from foldwise.model_selection.request import NotOursError, Request, require, trains_on_every_class
from foldwise.model_selection.scores import is_several, score_grid
from foldwise.models.estimators import stops_short

_TIGHT = 1e-7


def cross_validate(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, scoring: Any = None, cv: Any = None,
    n_jobs: int | None = None, verbose: int = 0, params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs", return_train_score: bool = False, return_estimator: bool = False,
    return_indices: bool = False, error_score: float | str = np.nan,
) -> dict[str, Any]:  # fmt: skip
    """`sklearn.model_selection.cross_validate`, sooner where an engine knows the estimator.

    Asking for the fitted estimators means fitting each of them, so that is no faster.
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


def cross_val_score(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, scoring: Any = None, cv: Any = None,
    n_jobs: int | None = None, verbose: int = 0, params: dict[str, Any] | None = None,
    pre_dispatch: int | str = "2*n_jobs", error_score: float | str = np.nan,
) -> Any:  # fmt: skip
    """`sklearn.model_selection.cross_val_score`, sooner where an engine knows the estimator."""
    request = Request.of(locals())
    with suppress(NotOursError):
        require(not is_several(scoring))
        return score_grid(request, [{}], scoring, train=False).test["score"][0]
    return theirs.cross_val_score(**vars(request), scoring=scoring)


def cross_val_predict(
    estimator: Any, X: Any, y: Any = None, *, groups: Any = None, cv: Any = None, n_jobs: int | None = None,
    verbose: int = 0, params: dict[str, Any] | None = None, pre_dispatch: int | str = "2*n_jobs",
    method: str = "predict",
) -> Any:  # fmt: skip
    """`sklearn.model_selection.cross_val_predict`, sooner for `predict` and `predict_proba`."""
    request = Request.of(locals())
    with suppress(NotOursError):
        return _predict(request, method)
    arguments = {name: value for name, value in vars(request).items() if name != "error_score"}
    return theirs.cross_val_predict(**arguments, method=method)


def validation_curve(
    estimator: Any, X: Any, y: Any, *, param_name: str, param_range: Any, groups: Any = None, cv: Any = None,
    scoring: Any = None, n_jobs: int | None = None, pre_dispatch: int | str = "all", verbose: int = 0,
    error_score: float | str = np.nan, params: dict[str, Any] | None = None,
) -> tuple[Any, Any]:  # fmt: skip
    """`sklearn.model_selection.validation_curve`, with the whole range from one pass where possible."""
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
    finals, proba = request.finals([{}]), method == "predict_proba"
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
