"""Time as predictors: a trend, and waves for the season and the time of day."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.derived.derivation import Derivation, RoleValues


def fraction(time: Any, unit: str) -> Floats:
    """How far through its year or day each moment is."""
    start = time.astype(f"datetime64[{unit}]")
    length = (start + np.timedelta64(1, unit)).astype(time.dtype) - start  # type: ignore[call-overload]
    return np.asarray((time - start) / length)


def _year(time: Any) -> Floats:
    return np.asarray(1970 + time.astype("datetime64[Y]").astype(np.float64) + fraction(time, "Y"))


def _cycle(wave: np.ufunc, unit: str) -> Callable[[Any], Floats]:
    return lambda time: np.asarray(wave(2 * np.pi * fraction(time, unit)))


_TREND, _YEARS = "time (trend)", "time (years)"
SEASON = {"season (sine)": _cycle(np.sin, "Y"), "season (cosine)": _cycle(np.cos, "Y")}
TIME_OF_DAY = {"time of day (sine)": _cycle(np.sin, "D"), "time of day (cosine)": _cycle(np.cos, "D")}
_COLUMNS: dict[str, Callable[[Any], Floats]] = {_TREND: np.asarray, _YEARS: _year, **SEASON, **TIME_OF_DAY}


@dataclass(frozen=True)
class TimeTerms(Derivation):
    stored_name: ClassVar[str] = "time"
    role: ClassVar[str] = "time"

    def makes(self, name: str) -> bool:
        return name in _COLUMNS

    def columns(self, rows: RoleValues, names: Sequence[str]) -> list[Floats]:
        return [_COLUMNS[name](rows.time) for name in names]

    def terms(self, training: RoleValues) -> tuple[str, ...]:
        """Dates have a season if they spread over the year, and a time of day if they spread over the day."""
        time = training.time
        assert time is not None
        if time.dtype.kind != "M":
            return (_TREND,)
        terms = [_YEARS]
        if np.ptp(_year(time)) > 0.5 and _covers_cycle(time, "Y"):
            terms += SEASON
        if _covers_cycle(time, "D"):
            terms += TIME_OF_DAY
        return tuple(terms)


def _covers_cycle(time: Any, unit: str) -> bool:
    """Whether the times cover over a quarter of the year or day. A wave fitted to less would be wild."""
    phases = np.unique(fraction(time, unit))
    return bool(np.diff(phases, append=phases[0] + 1).max() < 0.75)
