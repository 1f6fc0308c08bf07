"""How a result's metrics and numbers are written, in findings and reports alike."""

from foldwise.inference import half_width
from foldwise.metrics import classification, presence, ranking, regression
from foldwise.results.result import BaselineDict, BoundsDict

METRICS = {metric.name: metric for metric in (*classification.METRICS, *ranking.METRICS, *regression.METRICS)}


def title(metric: str) -> str:
    """A metric's name as it reads in a sentence."""
    kind, _, setting = metric.partition(":")
    others = {
        "within": f"share within {setting}",
        "cost": "cost per row",
        "omission": f"omission rate at {setting}%",
        "boyce": presence.BOYCE.title,
    }
    return METRICS[metric].title if metric in METRICS else others.get(kind, metric)


def margin(estimate: BoundsDict, test: BoundsDict | None = None) -> float | None:
    """The uncertainty that every figure of the selecting metric is rounded to, so that all stay in order."""
    widths = half_width(estimate), 3 * ((test and half_width(test)) or 0)  # a large test needs one digit
    return min(filter(None, widths), default=None)


def the_baseline(baseline: BaselineDict | None) -> str:
    """The baseline, with what it is."""
    if baseline and "model" in baseline:
        return f"the baseline, {baseline['model']}"
    return "the baseline, which ignores every predictor"
