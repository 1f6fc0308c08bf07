"""An estimate with its interval, and how to write one."""

from dataclasses import dataclass
from math import floor, isfinite, log10

from foldwise.result import EstimateDict

LEVEL = 0.95


@dataclass(frozen=True, kw_only=True)
class Estimate:
    """A value with its 95% interval. Where no honest interval exists it has none, and `reason` says why."""

    value: float | None
    low: float | None = None
    high: float | None = None
    method: str
    metric: str
    of: str = ""  # what it estimates, as in "the chosen model's RMSE on new groups"
    unit: str = "row"  # what was taken to be independent
    units: int = 0
    reason: str | None = None

    @property
    def decimals(self) -> int:
        """The decimal places that the uncertainty justifies; negative for tens, hundreds and so on."""
        if self.low is not None and self.high is not None and self.high > self.low:
            return decimals_for((self.high - self.low) / 2)
        return decimals_for(abs(self.value or 0.1) / 10)

    def rounded(self, number: float | None) -> str:
        """Any number on this estimate's scale, with no more digits than the uncertainty justifies."""
        if number is None or not isfinite(number):
            return "no value"
        return f"{round(number, self.decimals) + 0.0:,.{max(self.decimals, 0)}f}"

    def to_dict(self) -> EstimateDict:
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
        if self.low is None:
            return f"{self.rounded(self.value)} (no interval: {self.reason})"
        bounds = f"{self.rounded(self.low)} to {self.rounded(self.high)}"
        return f"{self.rounded(self.value)} ({LEVEL:.0%} interval {bounds})"


def decimals_for(uncertainty: float) -> int:
    """The decimal places that show one digit of the uncertainty, or two where it starts with 1 or 2."""
    return min(1 - floor(log10(uncertainty / 3) + 1), 12)
