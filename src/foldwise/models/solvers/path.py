"""Estimators that answer for every value of one setting, such as a penalty, from a single fit."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

from numpy.typing import NDArray

from foldwise.core.predictions import Predictions
from foldwise.models.estimators import OwnEstimator


class PathEstimator(OwnEstimator):
    """An estimator whose fit can be solved again for other values of `path_setting`.

    The path engine takes any of foldwise's classes that extends this one.
    """

    path_setting: ClassVar[str] = "alpha"
    path_kind: ClassVar[str] = "penalty"  # results name the engine after it, as in "penalty-path"
    path_starts_at_largest: ClassVar[bool] = True  # the value that is fitted, and the order of the rest
    _working_state: ClassVar[tuple[str, ...]] = ()  # attributes that only the path needs; copies drop them

    @classmethod
    def solves(cls, settings: Mapping[str, Any]) -> bool:
        """Whether a fit with these settings has a path."""
        value = settings[cls.path_setting]
        return isinstance(value, int | float) and value > 0

    def predict_path(
        self, X: Any, values: Sequence[Any], classes: NDArray[Any] | None, *, proba: bool, decision: bool
    ) -> list[Predictions]:
        """For each value of `path_setting`, what `fitting.predict` would give after a fit with that value.

        The values come in order, from the one that was fitted.
        """
        raise NotImplementedError

    def solved_for(self, value: Any) -> Self | None:
        """A copy that is fitted for this value of `path_setting`, or None if it must be fitted again."""
        return None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._working_state}
