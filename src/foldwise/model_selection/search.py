"""Drop-ins for scikit-learn's searches."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any, Self, cast

import numpy as np
from sklearn import model_selection as theirs
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.utils import check_random_state, indexable

from foldwise.core.arrays import Floats
from foldwise.model_selection.request import NotOursError, Request, require
from foldwise.model_selection.scores import GridScores, by_name, is_several, score_grid
from foldwise.models.estimators import private_names, release


class GridSearchCV(theirs.GridSearchCV):  # type: ignore[misc]
    """`sklearn.model_selection.GridSearchCV`, sooner where an engine knows the estimator.

    Use it to speed up existing code. For new work `foldwise.Study` also says how well the winner will do.

    Examples:
        >>> from sklearn.datasets import load_iris
        >>> from sklearn.neighbors import KNeighborsClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 7, 75]}).fit(X, y)
        >>> search.best_params_
        {'n_neighbors': 7}
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search; `params` are as scikit-learn's."""
        if not release.is_checked():
            return cast(Self, super().fit(X, y, **params))
        request = _request(self, X, y, params)
        with suppress(NotOursError):
            require(type(self) is GridSearchCV)  # a subclass may search in its own way
            _search(self, request, lambda: list(theirs.ParameterGrid(self.param_grid)))
            return self
        _hand_over(self, request, super().fit, params)
        return self


class RandomizedSearchCV(theirs.RandomizedSearchCV):  # type: ignore[misc]
    """`sklearn.model_selection.RandomizedSearchCV`, sooner where an engine knows the estimator.

    Use it where a grid would be too large to try whole. The same `random_state` draws the same candidates.

    Examples:
        >>> from scipy.stats import loguniform
        >>> from sklearn.datasets import load_diabetes
        >>> from sklearn.linear_model import Ridge
        >>> X, y = load_diabetes(return_X_y=True)
        >>> search = RandomizedSearchCV(Ridge(), {"alpha": loguniform(0.001, 10)}, n_iter=20, random_state=0)
        >>> print(f"{search.fit(X, y).best_score_:.2f}")
        0.48
    """

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Run the search; `params` are as scikit-learn's."""
        if not release.is_checked():
            return cast(Self, super().fit(X, y, **params))
        request, drawn = _request(self, X, y, params), []

        def draw() -> list[dict[str, Any]]:
            generator = check_random_state(self.random_state)
            drawn.append((generator, generator.get_state()))
            return list(
                theirs.ParameterSampler(self.param_distributions, self.n_iter, random_state=generator)
            )

        with suppress(NotOursError):
            require(type(self) is RandomizedSearchCV)
            _search(self, request, draw)
            return self
        for generator, state in drawn:
            generator.set_state(state)  # so that scikit-learn draws the same
        _hand_over(self, request, super().fit, params)
        return self


def _request(search: Any, X: Any, y: Any, params: dict[str, Any]) -> Request:
    own = {name: value for name, value in params.items() if name != "groups"}
    return Request.of({**vars(search), "X": X, "y": y, "groups": params.get("groups"), "params": own})


def _hand_over(search: Any, request: Request, fit: Callable[..., Any], params: dict[str, Any]) -> None:
    stated, search.cv = search.cv, request.cv
    try:
        fit(request.X, request.y, **params)
    finally:
        search.cv = stated


def _search(search: Any, request: Request, candidates: Callable[[], list[dict[str, Any]]]) -> None:
    require(private_names.validated(search) and not private_names.has_callbacks(search))
    refit, scoring, several = search.refit, search.scoring, is_several(search.scoring)
    require(not several or refit is False or callable(refit) or refit in by_name(scoring))
    grid = candidates()
    scores = score_grid(request, grid, scoring, train=search.return_train_score, weigh=True)
    results = _results(grid, scores)

    search.n_splits_, search.multimetric_ = scores.fit_time.shape[1], several
    if callable(refit):
        search.best_index_ = _checked_index(refit(results), len(grid))
    elif refit or not several:
        name = refit if several else "score"
        search.best_index_ = results[f"rank_test_{name}"].argmin()
        search.best_score_ = results[f"mean_test_{name}"][search.best_index_]
    if refit or not several:
        search.best_params_ = grid[search.best_index_]
    if refit:
        search.best_estimator_ = clone(search.estimator).set_params(**clone(search.best_params_, safe=False))
        started = perf_counter()
        search.best_estimator_.fit(*indexable(request.X, request.y), **request.params)
        search.refit_time_ = perf_counter() - started
        if hasattr(search.best_estimator_, "feature_names_in_"):
            search.feature_names_in_ = search.best_estimator_.feature_names_in_
    scorers = {name: check_scoring(search.estimator, scorer) for name, scorer in by_name(scoring).items()}
    search.scorer_ = scorers if several else scorers["score"]
    search.cv_results_ = results


def _checked_index(index: Any, count: int) -> Any:
    if not isinstance(index, int | np.integer):
        raise TypeError("best_index_ returned is not an integer")
    if not 0 <= index < count:
        raise IndexError("best_index_ index out of range")
    return index


def _results(grid: list[dict[str, Any]], scores: GridScores) -> dict[str, Any]:
    """`cv_results_`, with scikit-learn's keys in its order."""
    results = _summary("fit_time", scores.fit_time) | _summary("score_time", scores.score_time)
    for name in dict.fromkeys(name for params in grid for name in params):
        results[f"param_{name}"] = _column(name, grid)
    results["params"] = grid
    for name in scores.test:
        for side, by_scorer in (("test", scores.test), ("train", scores.train)):
            if name in by_scorer:
                key = f"{side}_{name}"
                results |= {
                    f"split{split}_{key}": by_candidate
                    for split, by_candidate in enumerate(by_scorer[name].T)
                }
                results |= _summary(key, by_scorer[name])
                if not np.isfinite(means := results[f"mean_{key}"]).all():
                    warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=4)
                if side == "test":
                    results[f"rank_{key}"] = _ranks(means)
    return results


def _summary(key: str, values: Floats) -> dict[str, Any]:
    return {f"mean_{key}": values.mean(axis=1), f"std_{key}": values.std(axis=1)}


def _ranks(means: Floats) -> Any:
    """Each candidate's rank, from 1 for the best.

    Ties share their best rank, and those without a score come last.
    """
    losses = np.where(np.isnan(means), np.inf, -means)
    return (np.sort(losses).searchsorted(losses) + 1).astype(np.int32)


def _column(name: str, grid: Sequence[dict[str, Any]]) -> Any:
    """One parameter's values, masked for the candidates that don't set it."""
    values = {place: params[name] for place, params in enumerate(grid) if name in params}
    dtype = np.dtype(object)
    with suppress(ValueError):  # they are ragged
        together = np.array(list(values.values()))
        dtype = together.dtype if together.ndim == 1 and together.dtype.kind != "U" else dtype
    column = np.empty(len(grid), dtype=dtype)
    for place, value in values.items():
        column[place] = value
    return np.ma.MaskedArray(column, mask=[name not in params for params in grid])
