"""The selected model, fitted to all training rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldwise.arrays import Bools, Floats
from foldwise.data import Data
from foldwise.errors import InputError, counted
from foldwise.models import FittedCandidate
from foldwise.models.target import checked_effort
from foldwise.predictions import Predictions
from foldwise.selection.trial import at_threshold
from foldwise.tables import ReadOptions, Schema

if TYPE_CHECKING:
    from foldwise.geometry.applicability import Applicability


class FittedModel:
    """Predicts for a path, a pandas or polars frame, or an array.

    Columns are matched by name. An array holds all the training predictors in their order, or, where the
    model uses fewer, just its `features`.
    """

    def __init__(
        self,
        fitted: FittedCandidate,
        threshold: float | None,
        area: "Callable[[], Applicability | None]",
        all_features: Sequence[str],
    ) -> None:
        self._fitted = fitted
        self._coding, self._find_area = self._fitted.coding, area
        self._all_features = all_features
        self.threshold = threshold

    @property
    def estimator(self) -> Any:
        """The fitted scikit-learn estimator. A built-in one takes categories and classes as numbers."""
        return self._fitted.estimator

    @property
    def features(self) -> tuple[str, ...]:
        return self._coding.features

    @property
    def classes(self) -> tuple[Any, ...]:
        """The order of `predict_proba`'s columns."""
        return self._coding.classes

    def predict(self, rows: object, options: ReadOptions | None = None) -> NDArray[Any]:
        """A class (at the selection's threshold) or a value for every row, in order."""
        return self._labels(self._predict(*self._read(rows, options)))

    def predict_proba(self, rows: object, options: ReadOptions | None = None) -> Floats:
        proba = self._predict(*self._read(rows, options)).proba
        if proba is None:
            raise InputError(f"The model {self._fitted.candidate.name} gives no probabilities; use predict.")
        return np.asarray(proba[0])

    def outside_area(self, rows: object, options: ReadOptions | None = None) -> Bools:
        """The rows that are less like the training rows than validation rows were."""
        return self._outside(self._read(rows, options)[0])

    def columns(self, rows: object, options: ReadOptions | None = None) -> dict[str, NDArray[Any]]:
        """The prediction, each class's probability and `outside_area`, as `foldwise predict` writes them."""
        X, effort = self._read(rows, options)
        predictions = self._predict(X, effort)
        columns = {"predicted": self._labels(predictions)}
        if predictions.proba is not None:
            columns |= {
                f"probability_{label}": predictions.proba[0, :, at] for at, label in enumerate(self.classes)
            }
        return columns | {"outside_area": self._outside(X)}

    def gaps(self, rows: object, options: ReadOptions | None = None) -> list[str]:
        """A sentence for each predictor that is missing, or has a category new to the model, in some rows."""
        return describe_gaps(self._read(rows, options)[0], self._coding)

    def __repr__(self) -> str:
        return f"<FittedModel: {self._fitted.candidate.name}>"

    @cached_property
    def _area(self) -> "Applicability | None":
        return self._find_area()

    def _outside(self, X: Floats) -> Bools:
        return np.zeros(len(X), dtype=bool) if self._area is None else ~self._area.inside(X)

    def _read(self, rows: object, options: ReadOptions | None) -> tuple[Floats, Floats | None]:
        offset, schema = (
            self._fitted.candidate.source.offset,
            Schema.of(self._coding, predictors=self._all_features),
        )
        data = schema.for_model(self.features, effort=offset).read(rows, options)
        return data.X, None if offset is None else checked_effort(offset, data.columns[offset])

    def _predict(self, X: Floats, effort: Floats | None) -> Predictions:
        columns = {} if effort is None else {str(self._fitted.candidate.effort): effort}
        rows = replace(self._coding, X=X, columns=columns)
        return at_threshold(self._coding, self._fitted.predict(rows), self.threshold)

    def _labels(self, predictions: Predictions) -> NDArray[Any]:
        predicted = predictions.predicted[0]
        return np.asarray(np.array(self.classes)[predicted] if self.classes else predicted)


def describe_gaps(X: Floats, coding: Data, *, least: float = 0.0) -> list[str]:
    """Gaps in no more than the share `least` of the rows go unmentioned."""
    sentences = []
    for name, values in zip(coding.features, X.T, strict=True):
        unseen = values == len(coding.levels[name]) if name in coding.levels else np.zeros(len(X), dtype=bool)
        for rows, state in (
            (np.isnan(values), "is missing"),
            (unseen, "has a category that no training row had"),
        ):
            if rows.sum() > least * len(X):
                sentences.append(
                    f"The predictor {name!r} {state} in {rows.sum():,} of {counted(len(X), 'row')}."
                )
    return sentences
