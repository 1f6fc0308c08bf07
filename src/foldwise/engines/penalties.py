"""foldwise's own penalised estimators: one fit is solved again for each penalty."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from foldwise.core.predictions import Predictions
from foldwise.engines import PENALTIES
from foldwise.engines.protocol import SharedFitEngine
from foldwise.models.fitting import aligned, as_lines, positions
from foldwise.models.kernel import KernelClassifier, KernelRegressor
from foldwise.models.penalised import LognormalRidge
from foldwise.models.variants import settings_key


class PenaltyEngine(SharedFitEngine):
    name = PENALTIES
    estimators = (KernelClassifier, KernelRegressor, LognormalRidge)

    def shared(self, estimator: type[Any], settings: Mapping[str, Any]) -> Hashable:
        usable = isinstance(settings["alpha"], int | float) and settings["alpha"] > 0
        return settings_key({**settings, "alpha": None} if usable else settings)

    def declines(self, estimator: type[Any], settings: Mapping[str, Any], n_rows: int) -> str | None:
        return None

    def to_fit(self, estimator: type[Any], settings: Sequence[Mapping[str, Any]]) -> int:
        return 0

    def predict(
        self,
        fitted: Any,
        X: Any,
        settings: Sequence[Mapping[str, Any]],
        classes: NDArray[Any] | None,
        *,
        proba: bool,
        decision: bool,
    ) -> Predictions:
        found = fitted.predict_path(X, [each["alpha"] for each in settings])
        if classes is None:
            return as_lines(found)
        shares = [aligned(each, positions(fitted.classes_, classes), len(classes)) for each in found]
        return as_lines([each.argmax(axis=1) for each in shares], shares if proba else None)


ENGINES = (PenaltyEngine(),)
