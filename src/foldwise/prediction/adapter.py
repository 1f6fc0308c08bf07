"""A fitted model as a scikit-learn estimator, for tools that take one and the user's own frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.utils.metaestimators import available_if

from foldwise.core.errors import InputError
from foldwise.models.estimators import settings_of


class _Adapter(BaseEstimator):  # type: ignore[misc]
    def __init__(self, model: Any) -> None:
        self.model = model

    @property
    def inner(self) -> Any:
        """The estimator that was fitted. It takes rows in foldwise's coding. A blend has a list of them."""
        return self.model.fitted.estimator

    def fit(self, X: Any, y: Any = None) -> None:
        raise InputError("This estimator is already fitted; for another fit, make a selection on those rows.")

    def predict(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.model.predict(X))

    def get_params(self, deep: bool = True) -> Any:
        return settings_of(self.inner, deep=deep)

    def __getitem__(self, step: Any) -> Any:
        return self.inner[step]

    def __getattr__(self, name: str) -> Any:
        """Settings and learned attributes. Methods are not passed on, since they would misread a frame."""
        if name == "model" or name.startswith("_") or callable(getattr(type(self.inner), name, None)):
            raise AttributeError(f"Ask the model itself, or `estimator.inner`, for {name!r}.")
        return getattr(self.inner, name)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.inner!r}>"

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_clone__(self) -> Any:
        return clone(self.inner)


class RegressorAdapter(RegressorMixin, _Adapter):  # type: ignore[misc]
    pass


class ClassifierAdapter(ClassifierMixin, _Adapter):  # type: ignore[misc]
    @property
    def classes_(self) -> NDArray[Any]:
        return np.array(self.model.classes)

    @available_if(lambda self: self.model.fitted.candidate.traits.probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> NDArray[Any]:
        return np.asarray(self.model.predict_proba(X))
