"""A user's own metric: any function of observed and predicted values."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError, unknown
from foldwise.metrics.held import Bins, Held
from foldwise.metrics.metric import Better, Metric, Reads


@dataclass(frozen=True, kw_only=True)
class OwnMetric(Metric):
    """A metric that can only be called, so every score of it is one call."""

    function: Callable[..., Any] = field(repr=False)
    weights_keyword: str | None

    def evaluate(self, held: Held, *, per_split: bool) -> tuple[Floats, Floats | None]:
        layout = held.predictions.layout
        repeat = layout.repeat[layout.split]
        pools = [np.flatnonzero(repeat == number) for number in range(int(repeat.max()) + 1)]
        splits = np.split(np.arange(len(repeat)), layout.offsets[1:-1]) if per_split else []
        scores = self._scores(held, [*pools, *splits])
        return scores[:, : len(pools)], scores[:, len(pools) :] if per_split else None

    def resample(self, held: Held, units: Bins, counts: Floats) -> Floats:
        entries = np.arange(len(units.of))
        draws = (np.repeat(entries, line.astype(np.intp)[units.of]) for line in counts)
        return np.hstack([self._scores(held, [draw]) for draw in draws])

    def _scores(self, held: Held, pools: list[Ints]) -> Floats:
        if held.weights is not None and self.weights_keyword is None:
            raise InputError(
                f"The rows have weights, but the metric {self.name!r} takes none; "
                "give its function a parameter named 'weights' or 'sample_weight'."
            )
        evidence = np.ones(len(held.observed)) if held.row_weights is None else held.row_weights
        if self.reads == "ranking" and not held.negatives_observed:
            evidence = evidence * (held.observed == held.positive)  # a split weighs as its presences do
        scores = np.full((len(held.predictions), len(pools)), np.nan)
        for column, entries in enumerate(pools):
            parts = [entries]
            if self.reads == "ranking":
                split = held.predictions.layout.split[entries]
                parts = np.split(entries, np.flatnonzero(np.diff(split)) + 1)
                parts = [part for part in parts if len(np.unique(held.observed[part])) > 1]
            parts = [part for part in parts if len(part)]
            sizes = [evidence[part].sum() for part in parts]
            for candidate in range(len(scores) if sum(sizes) else 0):
                values = [self._call(held, candidate, part) for part in parts]
                scores[candidate, column] = np.dot(values, np.divide(sizes, sum(sizes)))
        return np.where(np.isfinite(scores), scores, np.nan)

    def _call(self, held: Held, candidate: int, entries: Ints) -> float:
        observed: NDArray[Any] = held.observed[entries]
        if self.reads in ("probabilities", "ranking"):
            predicted = held.ranked[candidate][entries]
            if len(held.classes) == 2:
                observed, predicted = (observed == held.positive).astype(int), predicted[:, held.positive]
        elif held.classes:
            labels = np.array(held.classes)
            observed, predicted = (
                labels[observed],
                labels.take(held.predicted[candidate][entries], mode="clip"),
            )
        else:
            predicted = held.predicted[candidate][entries]
        options = {}
        if held.weights is not None and self.weights_keyword is not None:
            options[self.weights_keyword] = held.weights[candidate % len(held.weights)][entries]
        elif self.weights_keyword == "weights":
            options["weights"] = np.ones(len(entries))
        try:
            return float(self.function(observed, predicted, **options))
        except (ValueError, ZeroDivisionError) as error:
            if len(entries) < len(held.observed) or len(np.unique(entries)) < len(entries):
                return np.nan  # a small split or a resample may lack what the function needs
            raise InputError(f"The metric {self.name!r} failed on the held-out rows: {error}") from error


def own_metric(
    function: Callable[..., Any],
    *,
    better: Better,
    reads: Reads = "values",
    name: str | None = None,
    bounds: tuple[float, float] = (-np.inf, np.inf),
) -> Metric:
    """Make a metric from a function, for when no built-in one says what matters to you.

    Args:
        function: Takes `observed` and `predicted`, and returns a number. A parameter named `weights` or
            `sample_weight` receives the rows' weights.
        better: "lower", "higher" or "zero".
        reads: What `predicted` holds; by default, values or class labels. With "probabilities" and two
            classes, it is the positive class's probability, and `observed` is 1 or 0. With more classes it
            has a column for each, and `observed` holds positions in the sorted classes. "ranking" is the
            same, but never mixes rows from different splits.
        name: What results call it; by default, the function's name.
        bounds: The least and the greatest value that it can have, which intervals keep to.

    Examples:
        >>> import numpy as np
        >>> import foldwise as fw
        >>> def worst_miss(observed, predicted):
        ...     return np.abs(observed - predicted).max()
        >>> x = np.arange(20.0)
        >>> evaluation = fw.evaluate(fw.Dataset.from_arrays(x[:, None], x / 2), ["baseline", "linear"])
        >>> evaluation.select(fw.own_metric(worst_miss, better="lower")).name
        'linear'
    """
    for kind, given, known in (("direction", better, Better), ("kind of prediction", reads, Reads)):
        if given not in get_args(known):
            raise unknown(kind, str(given), get_args(known))
    parameters = inspect.signature(function).parameters
    name = name or str(getattr(function, "__name__", "own")).strip("<>")
    return OwnMetric(
        name=name,
        title=name,
        better=better,
        reads=reads,
        bounds=bounds,
        undefined="its function gave no finite number",
        function=function,
        weights_keyword=next((key for key in ("weights", "sample_weight") if key in parameters), None),
    )
