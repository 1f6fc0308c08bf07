"""What makes rows forecasts: each has an origin, and may know of its series only what came up to it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.series.history import History
from foldwise.core.series.smoothing import TUNED_LEADS
from foldwise.core.series.states import waves


@dataclass(frozen=True, eq=False, kw_only=True)
class Ahead:
    """One entry for each forecast. A table's row may be forecast several times, from different origins."""

    history: History  # it may reach past an origin, so it is only ever asked about what came up to one
    series: Ints
    index: Ints  # of the step that is forecast
    lead: Ints  # the steps from the origin to that one
    row: Ints  # which of the rows that the forecasts were made from

    @property
    def origin(self) -> Ints:
        return self.index - self.lead

    @cached_property
    def latest(self) -> Ints:
        """Where in the history the series' last observation up to the origin is."""
        return self.history.latest(self.series, self.origin)

    @property
    def distance(self) -> Ints:
        """The steps since the series' last observation: the lead, plus any gap before the origin."""
        return self.index - self.history.index[self.latest]

    @property
    def persistence(self) -> Floats:
        return self.history.values[self.latest]

    @property
    def climatology(self) -> Floats:
        return self.history.climatology(self.series, self.index, self.origin)

    @property
    def seasonal_change(self) -> Floats:
        """How the series moved over the same stretch of the cycle before; 0 if there was none."""
        if not self.history.step.cycles:
            return np.zeros(len(self.lead))
        history, cycle = self.history, round(self.history.step.cycles[0][0])
        back = cycle * -(-self.lead // cycle)
        start = history.latest(self.series, history.index[self.latest] - back)
        end = history.latest(self.series, self.index - back)
        levels = history.states.levels
        return np.where(start < 0, 0, levels[end, 0] - levels[start, 1])

    @cached_property
    def smoothed(self) -> Floats:
        """The forecast of exponential smoothing, as tuned to the series and the lead up to the origin."""
        states, distance = self.history.states, self.distance
        by_lead = states.tuned_level[self.latest] + states.tuned_slope[self.latest] * distance[:, None]
        shares = [np.interp(np.log(distance), np.log(TUNED_LEADS), line) for line in np.eye(len(TUNED_LEADS))]
        return np.asarray(np.einsum("ij,ji->i", by_lead, shares) + self.season)

    @cached_property
    def season(self) -> Floats:
        """How far above or below its level the series was known to lie at this point of its cycles."""
        coefficients = self.history.states.season[self.latest]
        return np.asarray(np.einsum("ij,ij->i", coefficients, waves(self.index, self.history.step)))

    @cached_property
    def spreads(self) -> Floats:
        """The columns of `States.spreads`, above 0."""
        return self.history.spreads(self.latest, self.origin)

    @property
    def seasonal_spread(self) -> Floats:
        return self.history.seasonal_spread(self.series, self.index, self.origin)

    @cached_property
    def spreads_at_outcome(self) -> Floats:
        """The `spreads` once the step has been observed, which only fitting may ask for."""
        return replace(self, lead=np.zeros_like(self.lead)).spreads

    def take(self, rows: Ints) -> "Ahead":
        return replace(
            self, series=self.series[rows], index=self.index[rows], lead=self.lead[rows], row=self.row[rows]
        )
