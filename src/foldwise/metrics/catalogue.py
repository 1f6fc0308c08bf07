"""Metrics by name, and which of them suit a table."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite

from foldwise.core.data import Data
from foldwise.core.errors import InputError, listing, unknown
from foldwise.core.predictions import Predictions
from foldwise.metrics import classification, presence, ranking, regression
from foldwise.metrics.metric import Metric
from foldwise.metrics.own import OwnMetric
from foldwise.metrics.scoring import unavailable
from foldwise.tables.roles.target import other_task

_BY_TASK: dict[str, dict[str, Metric]] = {
    "classification": {metric.name: metric for metric in (*classification.METRICS, *ranking.METRICS)},
    "regression": {metric.name: metric for metric in regression.METRICS},
}
# The others would change with the number of background rows, which is the user's to choose.
_FOR_BACKGROUND = ("auc", "boyce", "omission:10", "tss", "balanced_accuracy", "recall", "specificity")


@dataclass(frozen=True, kw_only=True)
class Costs:
    """What each kind of mistake costs, in any one unit. As a metric it is the mean cost of a row.

    Use it as the `threshold` or `metric` of `select` when missing a positive is worse than a false alarm,
    or the reverse.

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
    return tuple(_named(name, data) for name in (_FOR_BACKGROUND if data.presence_background else names))


def default_metric(data: Data, blocks: Iterable[Predictions] = ()) -> Metric:
    """RMSE, the Brier score or, with background, AUC; unless some `blocks` of predictions can't give it."""
    names = ("brier", "error") if data.classes else ("rmse", "mse")
    names = ("auc", "tss") if data.presence_background else names
    metrics, blocks = [_named(name, data) for name in names], list(blocks)
    return next((each for each in metrics if not any(unavailable(each, b) for b in blocks)), metrics[-1])


def _named(name: str, data: Data) -> Metric:
    kind, _, setting = name.partition(":")
    if kind == "within":
        return get_metric(regression.within(_tolerance(setting), name), data)
    if name == "boyce" or kind == "omission":
        return _for_presences(name, data)
    if data.presence_background and name not in _FOR_BACKGROUND:
        if kind != "cost" and not any(name in metrics for metrics in _BY_TASK.values()):
            raise unknown("metric", name, _FOR_BACKGROUND)
        raise InputError(
            f"The metric {name!r} needs real absences, and these rows have background; "
            f"choose from {listing(_FOR_BACKGROUND)}."
        )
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
    if not data.presence_background:
        raise InputError(
            f"The metric {name!r} is for presences and background; declare them with "
            "presence_background=True (--presence-background), or choose another metric."
        )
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
