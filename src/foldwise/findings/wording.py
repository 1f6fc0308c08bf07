"""How a result's metrics and numbers are written, in findings and reports alike."""

from collections.abc import Mapping
from math import isfinite
from typing import Any, TypeAlias

from foldwise.inference import decimals_for
from foldwise.metrics import classification, ranking, regression

Result: TypeAlias = Mapping[str, Any]  # what `--json` prints

METRICS = {each.name: each for each in (*classification.METRICS, *ranking.METRICS, *regression.METRICS)}


def title(metric: str) -> str:
    """A metric's name as it reads in a sentence."""
    kind, _, setting = metric.partition(":")
    others = {"within": f"share within {setting}", "cost": "mean cost"}
    return METRICS[metric].title if metric in METRICS else others.get(kind, metric)


def chose_baseline(result: Result) -> bool:
    """Whether the selected model reads no predictor, whatever it was called."""
    return not result["selected"]["features"]


def half_width(interval: Result) -> float | None:
    low, high = interval.get("low"), interval.get("high")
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
