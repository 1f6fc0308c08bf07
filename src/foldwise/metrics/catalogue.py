"""Metrics by name, and which of them suit a table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite

from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing, unknown
from foldwise.core.predictions import Predictions
from foldwise.core.target_kinds.presences import presences_metric_refusal
from foldwise.metrics import classification, presence, ranking, regression
from foldwise.metrics.metric import Metric
from foldwise.metrics.own import OwnMetric
from foldwise.metrics.scoring import unavailable
from foldwise.tables.roles.target import other_task

_BY_TASK: dict[str, dict[str, Metric]] = {
    "classification": {metric.name: metric for metric in (*classification.METRICS, *ranking.METRICS)},
    "regression": {metric.name: metric for metric in regression.METRICS},
}


@dataclass(frozen=True, kw_only=True)
class Costs:
    """What each kind of mistake costs, in any one unit. As a metric it is the mean cost of a row.

    Use it as the `threshold` or `metric` of `select` when missing a positive is worse than a false alarm,
    or the reverse.

    Args:
        false_positive: The cost of a false alarm.
        false_negative: The cost of missing a positive.

    Examples:
        >>> import foldwise as fw
        >>> kelp = fw.Dataset("examples/kelp.csv", target="status")
        >>> costs = fw.Costs(false_positive=1, false_negative=4)
        >>> fw.evaluate(kelp, ["logistic"]).select(threshold=costs).threshold < 0.5
        True
    """

    false_positive: float
    false_negative: float

    def __post_init__(self) -> None:
        if not all(isfinite(cost) and cost > 0 for cost in (self.false_positive, self.false_negative)):
            raise InputError(
                f"The costs are {self.false_positive} and {self.false_negative}; give two numbers above 0."
            )

    @property
    def name(self) -> str:
        """The text that `get_metric` reads back."""
        return f"cost:fp={self.false_positive:.12g},fn={self.false_negative:.12g}"


def get_metric(metric: str | Metric | Costs, data: Data) -> Metric:
    """The metric of that name (or your own), checked against the table's task."""
    if isinstance(metric, Costs):
        metric = metric.name
    if isinstance(metric, str):
        return _named(metric.strip().lower(), data)
    if not isinstance(metric, Metric):
        raise InputError(
            "A metric is a name such as 'rmse', or your function with its direction: "
            "own_metric(function, better='lower')."
        )
    if isinstance(metric, OwnMetric) and metric.reads in ("values", "labels"):
        return replace(metric, reads="labels" if data.classes else "values")
    if (metric.reads == "values") == bool(data.classes):
        raise _wrong_task(metric.name, data)
    return metric


def applicable(data: Data) -> tuple[Metric, ...]:
    """Every built-in metric that suits the table and needs no setting."""
    names = [name for name in _BY_TASK[data.task] if name != "poisson_deviance" or data.y.min() >= 0]
    return tuple(_named(name, data) for name in data.kind.only_metrics or names)


def default_metric(data: Data, blocks: Iterable[Predictions] = ()) -> Metric:
    """The first default of the target's kind that all `blocks` of predictions can give."""
    metrics = [_named(name, data) for name in data.kind.default_metrics]
    blocks = list(blocks)
    for metric in metrics:
        if not any(unavailable(metric, block) for block in blocks):
            return metric
    return metrics[-1]


def _named(name: str, data: Data) -> Metric:
    kind, _, setting = name.partition(":")
    if kind == "within":
        return get_metric(regression.within(_tolerance(setting), name), data)
    if name == "boyce" or kind == "omission":
        return _for_presences(name, data)
    if (allowed := data.kind.only_metrics) and name not in allowed:
        if kind != "cost" and not any(name in metrics for metrics in _BY_TASK.values()):
            raise unknown("metric", name, allowed)
        raise data.kind.metric_refusal(name)
    if kind == "cost":
        if len(data.classes) != 2:
            raise InputError("Costs of a false positive and a false negative need a target with two classes.")
        costs = _costs(setting)
        return classification.cost(costs.false_positive, costs.false_negative, costs.name)
    known = _BY_TASK[data.task]
    if name not in known:
        if any(name in metrics for metrics in _BY_TASK.values()):
            raise _wrong_task(name, data)
        raise unknown("metric", name, known if data.classes else [*known, "within:T"])
    if name == "poisson_deviance" and data.y.min() < 0:
        raise InputError(
            f"Poisson deviance is for counts, but {data.target!r} goes down to {data.y.min():g}; "
            "use rmse or mae."
        )
    return replace(known[name], bounds=(0, 1)) if name == "brier" and len(data.classes) == 2 else known[name]


def _for_presences(name: str, data: Data) -> Metric:
    if name == "boyce" and len(data.classes) == 2:
        return presence.BOYCE
    if data.kind.all_observed:
        raise presences_metric_refusal(name)
    with suppress(ValueError):
        if 0 <= (percent := float(name.partition(":")[2].removesuffix("%"))) < 100:
            return presence.omission(percent)
    raise InputError(f"The metric {name!r} needs a percentage from 0 to below 100, as in omission:10.")


def _wrong_task(name: str, data: Data) -> InputError:
    return InputError(
        f"The metric {name!r} is not for {data.task}, which is the task for {data.target!r}; "
        f"choose from {listing(_BY_TASK[data.task], most=24)}{other_task(data)}."
    )


def _tolerance(text: str) -> float:
    try:
        if isfinite(float(text)) and float(text) >= 0:
            return float(text)
    except ValueError:
        pass
    raise InputError(f"The metric 'within:{text}' needs a tolerance of 0 or more, as in within:0.5.")


def _costs(text: str) -> Costs:
    try:
        given = {key.strip(): float(cost) for key, cost in (part.split("=") for part in text.split(","))}
    except ValueError:
        given = {}
    if set(given) != {"fp", "fn"}:
        raise InputError(f"'cost:{text}' must give the cost of both mistakes, as in cost:fp=1,fn=5.")
    return Costs(false_positive=given["fp"], false_negative=given["fn"])
