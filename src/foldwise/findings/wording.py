"""How a result's metrics and numbers are written, in findings and reports alike."""

from math import isfinite

from foldwise.inference import decimals_for
from foldwise.metrics import classification, ranking, regression
from foldwise.result import BoundsDict

METRICS = {each.name: each for each in (*classification.METRICS, *ranking.METRICS, *regression.METRICS)}


def title(metric: str) -> str:
    """A metric's name as it reads in a sentence."""
    kind, _, setting = metric.partition(":")
    others = {"within": f"share within {setting}", "cost": "mean cost"}
    return METRICS[metric].title if metric in METRICS else others.get(kind, metric)


def half_width(interval: BoundsDict) -> float | None:
    low, high = interval["low"], interval["high"]
    return None if low is None or high is None else float(high - low) / 2


def figure(value: float | None, uncertainty: float | None = None) -> str:
    """A number with the digits that its uncertainty justifies, or else three significant ones."""
    if value is None or not isfinite(value):
        return "–"
    if not value and not uncertainty:
        return "0"
    decimals = decimals_for(uncertainty or abs(value) * 0.03)
    if decimals > 7 or abs(value) >= 1e12:
        return f"{value:.3g}"
    return f"{round(value, decimals) + 0.0:,.{max(decimals, 0)}f}"


def share(value: float) -> str:
    """A percentage that never rounds to none or all."""
    nearest_end = min(value, 1 - value)
    decimals = max(0, decimals_for(nearest_end * 100 * 0.29)) if nearest_end > 1e-9 else 0
    return f"{value:.{decimals}%}"
