"""Response curves: a model's partial dependence on one predictor, or on its cluster (Friedman 2001)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise import running
from foldwise.analyses.clusters import Cluster
from foldwise.analyses.importance import Importance
from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data, Label
from foldwise.core.derived.time_terms import SEASON
from foldwise.core.errors import InputError, listing
from foldwise.core.longitudes import unbroken_from, wrapped
from foldwise.core.predictions import Predictions
from foldwise.models import Candidate, FittedCandidate
from foldwise.models.estimators.fitting import NEVER_SEEN
from foldwise.results.evidence import ResponseCurve

_POINTS = 20
_SEASONAL_YEARS, _POINTS_A_YEAR = 5, 8  # over longer spans, time moves in whole years
_RUG = 60
_CELLS_AT_ONCE = 2_000_000
_RANKED_ROWS = 300
_ALL_ROWS, _COMPARED_ROWS = 10_000, 500
_MOST_SHOWN, _LEVELS_SHOWN = 4, 8
# What the page's curves may spend on the final fit, and about as much again on the folds.
_PREDICTIONS, _PREDICTIONS_IF_SLOW, _PREDICTIONS_IF_LINEAR, _CELLS = 10_000, 2_500, 40_000, 1_000_000
_FEWEST_ROWS = 12


@dataclass(frozen=True, eq=False)
class Varied:
    """What a curve runs along: a predictor, the time or a coordinate. One column may be two of them."""

    name: str
    column: int | None = None
    time: bool = False
    coordinate: int | None = None
    west: int | None = None  # of longitudes that must be respelled to keep the rows in one piece

    def values_in(self, data: Data) -> NDArray[Any]:
        return self._stored_in(data) if self.west is None else wrapped(self._stored_in(data), self.west)

    def _stored_in(self, data: Data) -> NDArray[Any]:
        if self.time and data.time is not None:
            return data.time
        if self.coordinate is not None and data.coords is not None:
            return data.coords[:, self.coordinate]
        return data.X[:, self.column]

    def set_in(self, data: Data, rows: slice, value: Any) -> None:
        if self.west is not None:  # back to the table's own spelling
            value = wrapped(value, -180 - self.west)
        self._stored_in(data)[rows] = value
        if self.column is not None:
            dated = isinstance(value, np.datetime64)
            data.X[rows, self.column] = (
                (value - np.datetime64(0, "s")) / np.timedelta64(1, "D") if dated else value
            )


def variables(candidate: Candidate, data: Data, time_name: str | None) -> dict[str, Varied]:
    """What a response curve can vary, by name, in rows from `Candidate.narrowed`."""
    columns = {name: at for at, name in enumerate(data.features)}
    varied = {name: Varied(name, at) for name, at in columns.items()}
    if "time" in candidate.reads_to_predict and data.time is not None:
        name = time_name or "time"
        varied[name] = Varied(name, columns.get(name), time=True)
    if "coords" in candidate.reads_to_predict:
        for at, name in enumerate(data.coord_names or ("x", "y")):
            varied[name] = Varied(name, columns.get(name), coordinate=at)
    if data.lonlat and data.coords is not None and (name := (data.coord_names or ("x",))[0]) in varied:
        longitudes = data.coords[:, 0]
        west = unbroken_from(longitudes)
        if np.ptp(wrapped(longitudes, west)) < np.ptp(longitudes) - 90:
            varied[name] = replace(varied[name], west=west)
    return varied


@dataclass(frozen=True, eq=False)
class Responses:
    """The final fit gives each curve, and fits to the folds its spread."""

    final: FittedCandidate
    by_fold: Sequence[FittedCandidate]
    data: Data  # the final fit's rows
    time_name: str | None
    dated: frozenset[str]  # the predictors that are dates, held as days since 1970
    clusters: Sequence[Cluster]

    def along(self, name: str) -> ResponseCurve:
        """Averaged over every training row, or an even sample of very many."""
        known = variables(self.final.candidate, self.data, self.time_name)
        varied = known.get(name) or next((v for v in known.values() if v.time and name == "time"), None)
        if varied is None:
            instead = f"name one of {listing(list(known))}" if known else "it reads no predictors"
            raise InputError(f"The model {self.final.candidate.name} doesn't read {name!r}; {instead}.")
        if not len(grid := self._grid(varied, None)):
            raise InputError(f"{name!r} is missing in every training row; name another predictor.")
        rows = self._typical_rows(_ALL_ROWS)
        return self._curves({varied: grid}, rows, _COMPARED_ROWS)[0]

    def leading(self, ranked: Sequence[Importance]) -> list[ResponseCurve]:
        """The report's curves: the most important predictors, one of each cluster, over few rows."""
        known = variables(self.final.candidate, self.data, self.time_name)
        roles = {
            "time": [column for column in known.values() if column.time],
            "coords": [column for column in known.values() if column.coordinate is not None],
        }
        names = dict.fromkeys(
            varied.name
            for at, predictor in enumerate(ranked)
            if (predictor.value > 0 or not at) and predictor.cluster in (None, predictor.feature)
            for varied in (
                roles.get(predictor.feature, []) if predictor.is_role else [known[predictor.feature]]
            )
        )
        grids = {name: self._grid(known[name], _LEVELS_SHOWN) for name in list(names or known)[:_MOST_SHOWN]}
        if not (points := sum(map(len, grids.values()))):
            return []
        width = 1 + len(self.data.features) + sum(map(len, self.data.levels.values()))
        candidate = self.final.candidate
        budget = _PREDICTIONS_IF_LINEAR if candidate.family == "linear" else _PREDICTIONS
        budget = min(_PREDICTIONS_IF_SLOW if candidate.slow_to_predict else budget, _CELLS // width)
        rows = self._typical_rows(max(_FEWEST_ROWS, budget // points))
        compared = max(_FEWEST_ROWS // 2, budget // points // 5)
        return self._curves({known[name]: grid for name, grid in grids.items() if len(grid)}, rows, compared)

    def _curves(self, grids: dict[Varied, NDArray[Any]], rows: Ints, compared: int) -> list[ResponseCurve]:
        """Folds are compared with the final fit on some of the rows, where their difference is steady."""
        data = self.data
        sampled = len(rows) < len(data)  # and so already in proportion to the weights
        weights = np.ones(len(rows)) if data.weights is None or sampled else data.weights
        few = np.arange(len(rows)) if len(rows) <= compared else _evenly(weights, compared)
        shares = weights if len(rows) <= compared else None
        scale, outcomes, final = self._predict(self.final, grids, rows)
        mean = np.average(final, axis=1, weights=weights)
        folds = [
            mean
            + np.average(self._predict(fitted, grids, rows[few])[2] - final[:, few], axis=1, weights=shares)
            for fitted in self.by_fold
        ]
        low, high = np.fmin.reduce([mean, *folds]), np.fmax.reduce([mean, *folds])
        if scale in ("probability", "suitability", "share"):
            low, high = low.clip(0, 1), high.clip(0, 1)
        elif (final >= 0).all():
            low = low.clip(0)
        ends = np.cumsum([0, *map(len, grids.values())])
        return [
            ResponseCurve(
                predictor=varied.name,
                **self._described(varied, grid),  # type: ignore[typeddict-item]
                scale=scale,
                outcomes=outcomes,
                predicted=mean[start:stop].T.tolist(),
                low=low[start:stop].T.tolist(),
                high=high[start:stop].T.tolist(),
                rows=len(rows),
                folds=len(folds),
            )
            for (varied, grid), start, stop in zip(grids.items(), ends, ends[1:], strict=False)
        ]

    def _predict(
        self, fitted: FittedCandidate, grids: dict[Varied, NDArray[Any]], rows: Ints
    ) -> tuple[str, list[Label | None], Floats]:
        """Predictions by grid point, row and outcome."""
        points = [(varied, value) for varied, grid in grids.items() for value in grid]
        followers = {varied: self._followers(varied) for varied in grids}
        step, parts = max(1, _CELLS_AT_ONCE // (len(rows) * (1 + len(self.data.features)))), []
        for start in range(0, len(points), step):
            some = points[start : start + step]
            copies = self.data.take(np.tile(rows, len(some)))
            for at, (varied, value) in enumerate(some):
                copy = slice(at * len(rows), (at + 1) * len(rows))
                varied.set_in(copies, copy, value)
                for column, leading, following in followers[varied]:
                    copies.X[copy, column] = np.interp(
                        copies.X[copy.start, varied.column], leading, following
                    )
            scale, outcomes, values = _answers(running.predict(fitted, copies), self.data)
            parts.append(values.reshape(len(some), len(rows), -1))
        return scale, outcomes, np.concatenate(parts)

    def _followers(self, varied: Varied) -> list[tuple[int, Floats, Floats]]:
        """The rest of its cluster: each one's column, and the means of both along the varied predictor."""
        cluster = next((names for names in self.clusters if varied.name in names), ())
        others = [name for name in cluster if name != varied.name]
        if varied.column is None or not others:
            return []
        X = self.data.X[:: len(self.data) // _ALL_ROWS + 1]
        followers = []
        for column in self.data.positions(others).tolist():
            pairs = X[:, [varied.column, column]]
            if len(pairs := pairs[~np.isnan(pairs).any(axis=1)]):
                followers.append((column, *_means_along(*pairs.T)))
        return followers

    def _typical_rows(self, most: int) -> Ints:
        """All the rows; or a sample spread evenly over the model's predictions, which keeps its mean."""
        data = self.data
        if len(data) <= most:
            return np.arange(len(data))
        weights = np.ones(len(data)) if data.weights is None else data.weights
        rows = np.arange(len(data))
        if len(data) > (ranked := max(_RANKED_ROWS, most)):
            by_target = np.lexsort((np.random.default_rng(0).random(len(data)), data.y))
            rows, weights = by_target[_evenly(weights[by_target], ranked)], np.ones(ranked)
        answers = _answers(running.predict(self.final, data.take(rows)), data)[2]
        order = np.lexsort((answers.max(axis=1), answers.argmax(axis=1)))
        return rows[order[_evenly(weights[order], most)]]

    def _grid(self, varied: Varied, most_levels: int | None) -> NDArray[Any]:
        """Every value, or else even steps from the 5th to the 95th percentile; for time, all of its span."""
        values = varied.values_in(self.data)
        values = values[~np.isnan(values)]
        distinct, counts = np.unique(values, return_counts=True)
        if varied.name in self.data.levels:
            return np.sort(distinct[np.argsort(-counts, kind="stable")[:most_levels]])
        if len(distinct) < _POINTS:
            return distinct
        if values.dtype.kind == "M":
            return _dates(distinct, seasonal=not SEASON.keys().isdisjoint(self.final.candidate.terms))
        shares = np.array([0.05, 0.95])  # at Cunnane's plotting positions
        low, high = np.interp((len(values) + 0.2) * shares - 0.6, np.arange(len(values)), np.sort(values))
        if varied.time or low == high:
            low, high = distinct[[0, -1]]
        return np.linspace(low, high, _POINTS)

    def _described(self, varied: Varied, grid: NDArray[Any]) -> dict[str, Any]:
        if varied.name in self.data.levels:
            levels = self.data.levels[varied.name]
            return {"kind": "category", "values": [levels[int(code)] for code in grid], "rug": []}
        values = varied.values_in(self.data)
        values = np.sort(values[(values >= grid[0]) & (values <= grid[-1])])
        rug = np.unique(
            values[_evenly(np.ones(len(values)), min(_RUG, len(values)))] if len(values) else values
        )
        if varied.name in self.dated and grid.dtype.kind != "M":
            grid, rug = ((days * 86_400).round().astype("M8[s]") for days in (grid, rug))
        if grid.dtype.kind == "M":
            at, marks = (times.astype("M8[s]").astype(str).tolist() for times in (grid, rug))
            return {"kind": "date", "values": at, "rug": marks}
        return {"kind": "number", "values": grid.tolist(), "rug": rug.tolist()}


def _answers(predictions: Predictions, data: Data) -> tuple[str, list[Label | None], Floats]:
    """What is averaged, with a column for each outcome. Of two classes, that is the positive one."""
    if not data.classes:
        return "value", [None], predictions.predicted[0][:, None].astype(np.float64)
    shown = [data.positive] if len(data.classes) == 2 else list(range(len(data.classes)))
    if predictions.proba is not None:
        scale, values = data.kind.class_score, predictions.proba[0]
    elif predictions.decision is not None:
        scale, values = (
            "decision",
            np.where(predictions.decision[0] == NEVER_SEEN, np.nan, predictions.decision[0]),
        )
    else:
        scale, values = "share", np.eye(len(data.classes))[predictions.predicted[0]]
    return scale, [data.classes[code] for code in shown], values[:, shown]


def _means_along(leading: Floats, following: Floats) -> tuple[Floats, Floats]:
    """The mean of each in every tenth of `leading`, or at each of its values if it has few."""
    edges = np.unique(leading)
    if len(edges) >= _POINTS:
        edges = np.quantile(leading, np.arange(1, 10) / 10)
    part = np.unique(np.searchsorted(edges, leading), return_inverse=True)[1]
    sizes = np.bincount(part)
    return np.bincount(part, leading) / sizes, np.bincount(part, following) / sizes


def _evenly(weights: Floats, count: int) -> Ints:
    """A systematic sample of positions, in proportion to the weights."""
    totals = np.cumsum(weights)
    return np.asarray(np.searchsorted(totals, (np.arange(count) + 0.5) * totals[-1] / count))


def _dates(distinct: NDArray[Any], *, seasonal: bool) -> NDArray[Any]:
    """Steps that either follow a cycle or skip it whole. Any others would draw a wave that isn't there."""
    first, middle, last = distinct[[0, len(distinct) // 2, -1]]
    day = np.timedelta64(1, "D")
    days = (last - first) / day
    if days <= 10:
        return np.asarray(first + (last - first) * np.linspace(0, 1, max(_POINTS, int(6 * days))))
    if seasonal and days > _SEASONAL_YEARS * 365.25:
        step = np.ceil(days / 365.25 / _POINTS) * 365.2425
    elif seasonal:
        step = np.ceil(days / max(_POINTS, _POINTS_A_YEAR * days / 365.25))
    else:
        step = np.ceil(days / _POINTS)
    steps = np.arange(np.ceil((first - middle) / day / step), (last - middle) / day / step + 1e-9)
    return np.asarray(middle + (steps * step).round().astype(int) * day)
