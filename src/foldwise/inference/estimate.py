"""An estimate with its interval, and how to write one."""

from dataclasses import dataclass

from foldwise.core.rounding import figure
from foldwise.results.result import BoundsDict, EstimateDict

LEVEL = 0.95


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value with its 95% interval. Where no honest interval exists it has none, and `reason` says why.

    Quote it, and not the winner's validation score, when you say how well a model will do on new data.
    `selection.estimate` is one.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> selection = fw.evaluate(kelp, ["knn:k=1..20"]).select()
        >>> estimate = selection.estimate
        >>> estimate.metric, estimate.unit, estimate.units
        ('brier', 'row', 300)
        >>> selection.score < estimate.value < estimate.high  # the best of 20 scores was partly luck
        True
    """

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str
    metric: str
    of: str = ""  # what it estimates, as in "the chosen model's RMSE on new groups"
    unit: str = "row"  # what was taken to be independent
    units: int = 0
    reason: str | None = None

    def to_dict(self) -> EstimateDict:
        """The estimate's fields and the interval's `level`, as in the result's JSON."""
        return {
            "value": self.value,
            "low": self.low,
            "high": self.high,
            "method": self.method,
            "metric": self.metric,
            "of": self.of,
            "unit": self.unit,
            "units": self.units,
            "reason": self.reason,
            "level": LEVEL,
        }

    def __str__(self) -> str:
        margin = half_width({"low": self.low, "high": self.high})
        value = "no value" if self.value is None else figure(self.value, margin)
        if self.low is None:
            return f"{value} (no interval: {self.reason})"
        return f"{value} ({LEVEL:.0%} interval {figure(self.low, margin)} to {figure(self.high, margin)})"


def half_width(interval: BoundsDict) -> float | None:
    low, high = interval["low"], interval["high"]
    return None if low is None or high is None else float(high - low) / 2
