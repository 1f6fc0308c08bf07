"""A series' past as predictors: its lags, levels and season, as they were known at each forecast's origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues
from foldwise.core.series.ahead import Ahead
from foldwise.core.series.history import PREDICTOR_HALF_LIVES
from foldwise.core.series.smoothing import HALF_LIVES
from foldwise.core.series.states import LAGS, waves

LAST, CLIMATOLOGY, MEAN, DRIFT = "past (last value)", "past (climatology)", "past (mean)", "past (drift)"
_LAGGED = tuple(f"past (lag {lag + 1})" for lag in range(LAGS))
_LEVELS = tuple(f"past (level {half_life:g})" for half_life in HALF_LIVES)
_SEASONAL = tuple(
    f"past ({name})"
    for name in ("season", "season at origin", "recent season", "recent season at origin", "last cycle")
)
# The columns come in this order: the context, the simple forecasts, and then changes.
CONTEXT = ("past (log steps since)", "past (log cycles seen)", "past (log usual change)")
ANCHOR = "past (smoothed)"  # the simple forecast that the others are measured from
FORECASTS = (ANCHOR, LAST, CLIMATOLOGY, MEAN, *_LAGGED, *_LEVELS)
_STEPS_TO_LEARN = 5  # which count as a cycle in a series without one


@dataclass(frozen=True, kw_only=True)
class PastTerms(Derivation):
    """Series of any size and level can share one model, since each forecast is put on a scale of its own.

    The columns are on that scale, as the target is when a model is fitted. Each lag, level and mean has had
    its own season replaced by that of the step that is forecast, and so is a forecast in itself.
    """

    stored_name: ClassVar[str] = "past"
    role: ClassVar[str] = "past"

    values: Literal["numbers", "counts", "classes"]
    seasonal: bool
    predictors: tuple[str, ...] = ()  # numbers whose change since the origin is a term too
    least: float = 0.0  # of the training rows' values
    floor: float | None = None  # of what the target can be
    ceiling: float | None = None

    def makes(self, name: str) -> bool:
        return name in self.beside(self.predictors)

    def beside(self, features: Sequence[str]) -> tuple[str, ...]:
        """The columns that a model with these predictors gets."""
        changes = [term for name in self.predictors if name in features for term in _changes_in(name)]
        return (*CONTEXT, *FORECASTS, DRIFT, *(_SEASONAL if self.seasonal else ()), *changes)

    def scale(self, ahead: Ahead) -> tuple[Floats, Floats]:
        """Each forecast's zero and unit. Counts keep their own zero, so that they stay above it."""
        zero = np.zeros(len(ahead.lead))
        if self.values == "classes":
            return zero, zero + 1
        if self.values == "numbers":
            zero = ahead.smoothed
        return zero, ahead.spreads[:, 1]

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        ahead = rows.ahead
        assert ahead is not None
        zero, unit = self.scale(ahead)
        columns = dict(zip(CONTEXT, _context(ahead, unit), strict=True))
        columns |= {name: (values - zero) / unit for name, values in _simple_forecasts(ahead).items()}
        if not columns.keys() >= set(names):
            columns |= {name: values / unit for name, values in self._changes(rows, ahead).items()}
        return [columns[name] for name in names]

    def _changes(self, rows: RoleValues, ahead: Ahead) -> dict[str, Floats]:
        history, latest = ahead.history, ahead.latest
        states = history.states
        changes = {DRIFT: states.slope[latest] * ahead.distance}
        if self.seasonal:
            then, now = waves(ahead.index, history.step), waves(history.index[latest], history.step)
            usual = states.season[latest]
            lately = states.recent_season[latest] - usual
            seasons = [np.einsum("ij,ij->i", size, wave) for size in (usual, lately) for wave in (then, now)]
            changes |= zip(_SEASONAL, [*seasons, ahead.seasonal_change], strict=True)
        for name in set(self.predictors) & set(rows.features):
            since = rows.X[:, rows.features.index(name)] - history.predictor_levels[name][latest].T
            changes |= zip(_changes_in(name), np.nan_to_num(since), strict=True)
        return changes


def _context(ahead: Ahead, unit: Floats) -> list[Floats]:
    cycles = ahead.history.step.cycles
    seen = ahead.history.states.count[ahead.latest] / (cycles[0][0] if cycles else _STEPS_TO_LEARN)
    return [np.log(ahead.distance), np.log(seen), np.log(unit)]


def _simple_forecasts(ahead: Ahead) -> dict[str, Floats]:
    states, latest = ahead.history.states, ahead.latest
    adjusted = np.vstack([states.mean[latest], states.lags[latest].T, states.levels[latest].T]) + ahead.season
    return dict(
        zip(FORECASTS, [ahead.smoothed, ahead.persistence, ahead.climatology, *adjusted], strict=True)
    )


def _changes_in(predictor: str) -> list[str]:
    return [f"{predictor} (less its level {half_life:g})" for half_life in PREDICTOR_HALF_LIVES]
