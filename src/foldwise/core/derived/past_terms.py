"""A series' past as predictors: its lags, levels and season, as they were known at each forecast's origin."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues
from foldwise.core.series.ahead import Ahead
from foldwise.core.series.states import HALF_LIVES, LAGS, waves

DISTANCE, COUNT = "steps since the last value (log)", "values so far (log)"
LAST, CLIMATOLOGY, MEAN, DRIFT = "last value", "climatology", "mean so far", "drift"
LAGGED = tuple(f"lag {lag + 1}" for lag in range(LAGS))
LEVELS = tuple(f"level (half-life {half_life:g})" for half_life in HALF_LIVES)
SEASONAL = ("season", "season at the origin", "change in the season", "change in the season at the origin")
_ANCHOR = HALF_LIVES.index(2)
_ALWAYS = (DISTANCE, COUNT, LAST, CLIMATOLOGY, MEAN, DRIFT, *LAGGED, *LEVELS)


@dataclass(frozen=True)
class PastTerms(Derivation):
    """Series of any size and level can share one model, since each forecast is put on a scale of its own.

    The columns are on that scale, as the target is when a model is fitted. Each lag, level and mean has had
    its own season replaced by that of the step that is forecast, and so is a forecast in itself.
    """

    stored_name: ClassVar[str] = "past"
    role: ClassVar[str] = "time"

    values: Literal["numbers", "counts", "classes"]
    seasonal: bool

    def makes(self, name: str) -> bool:
        return name in _ALWAYS or name in SEASONAL

    def terms(self, training: RoleValues) -> tuple[str, ...]:
        return (*_ALWAYS, *SEASONAL) if self.seasonal else _ALWAYS

    def scale(self, ahead: Ahead) -> tuple[Floats, Floats]:
        """Each forecast's zero and unit. Counts keep their own zero, so that they stay above it."""
        zero = np.zeros(len(ahead.lead))
        if self.values == "classes":
            return zero, zero + 1
        if self.values == "numbers":
            zero = ahead.history.states.levels[ahead.latest, _ANCHOR] + ahead.season
        return zero, ahead.spreads[:, 1]

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        ahead = rows.ahead
        assert ahead is not None
        history, latest, season = ahead.history, ahead.latest, ahead.season
        states = history.states
        zero, unit = self.scale(ahead)
        forecasts = {LAST: ahead.persistence, CLIMATOLOGY: ahead.climatology, MEAN: states.mean[latest] + season}
        forecasts |= dict(zip(LAGGED, states.lags[latest].T + season, strict=True))
        forecasts |= dict(zip(LEVELS, states.levels[latest].T + season, strict=True))
        changes = {DRIFT: states.slope[latest] * ahead.distance}
        if self.seasonal:
            then, now = waves(ahead.index, history.step), waves(history.index[latest], history.step)
            usual = states.season[latest]
            change = states.recent_season[latest] - usual
            pairs = ((usual, then), (usual, now), (change, then), (change, now))
            changes |= {name: np.einsum("ij,ij->i", *pair) for name, pair in zip(SEASONAL, pairs, strict=True)}
        columns = {DISTANCE: np.log(ahead.distance), COUNT: np.log(states.count[latest])}
        columns |= {name: (values - zero) / unit for name, values in forecasts.items()}
        columns |= {name: values / unit for name, values in changes.items()}
        return [columns[name] for name in names]
