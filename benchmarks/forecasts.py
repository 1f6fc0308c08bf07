"""Forecasts with default options: on real tables beside their peers, in simulation, and on many series.

    python benchmarks/forecasts.py tables FOLDER [PUBLISHED.json]
    python benchmarks/forecasts.py simulation [RUNS [FIRST_SEED]]
    python benchmarks/forecasts.py scale SERIES

`forecast_peers.py` writes FOLDER. PUBLISHED.json has peers' scores by table, to use in place of its own.
"""

import json
import resource
import sys
import time
from dataclasses import replace
from itertools import count, product
from pathlib import Path

import numpy as np
import polars as pl
from forecast_tables import tables_in
from scipy.signal import lfilter

import foldwise as fw
from foldwise.core.forecasts import history_of, later_forecasts
from foldwise.selection.leads import useful_leads

MEMORIES = {"walk": 1, "autoregression": 0.7, "season": 0.4, "noise": 0}
DESIGNS = ((1, 60, 3), (1, 240, 12), (6, 72, 6))  # series, steps and horizon
NULLS = ("persistence", "climatology")
PEERS = ("ets+theta", "chronos-2")


def chosen(rows, horizon, models=None):
    data = fw.Dataset(rows, "y", time="time", groups="series", horizon=horizon)
    return fw.evaluate(data, models, n_jobs=1).select()


def rmse(rows, column):
    return float(np.sqrt(((rows[column] - rows["y"]) ** 2).mean()))


def interval_score(rows, suffix=""):
    """At 90%: the width, and 20 times any miss (Gneiting and Raftery 2007)."""
    y, low, high = (rows[name].to_numpy() for name in ("y", f"low{suffix}", f"high{suffix}"))
    return float(np.mean(high - low + 20 * (np.maximum(low - y, 0) + np.maximum(y - high, 0))))


def forecasts_of(table, folder):
    """Every held-out value with foldwise's forecast, both nulls' and the peers'; and the CPU seconds."""
    parts, seconds = [], []
    for past, new in table.origins():
        # Where a table's last steps are missing, its origin comes sooner and it must look further ahead.
        last, asked = past["time"].max(), new.select("series", "time")
        horizon = next(
            steps for steps in count(table.horizon) if table.later(last, steps) >= new["time"].max()
        )
        start = time.process_time()
        model = chosen(past, horizon).fit()
        seconds.append(time.process_time() - start)
        columns = {name: model.columns(asked)[name] for name in ("predicted", "low", "high")}
        columns |= {null: chosen(past, horizon, null).fit().predict(asked) for null in NULLS}
        parts.append(new.with_columns(**columns))
    rows = pl.concat(parts)
    for peer in PEERS:
        theirs = pl.read_csv(folder / f"{table.name}.{peer}.csv", try_parse_dates=True)
        rows = rows.join(theirs, on=["series", "time"], suffix=f" {peer}")
    return rows, np.median(seconds)


def figures_of(table, folder, published):
    rows, seconds = forecasts_of(table, folder)
    theirs = {peer: rmse(rows, f"predicted {peer}") for peer in PEERS}
    their_intervals = interval_score(rows, " chronos-2")
    if published:
        theirs, their_intervals = (
            published["rmse"][table.name],
            published["interval_score"][table.name]["chronos-2"],
        )
    own, early = rmse(rows, "predicted"), rows.filter(pl.col("lead") <= max(1, table.horizon // 5))
    return {
        "values": len(rows),
        "/ets+theta": own / theirs["ets+theta"],
        "early": rmse(early, "predicted") / rmse(early, "predicted ets+theta"),
        "early/last": rmse(early, "predicted") / rmse(early, "persistence"),
        "/chronos": own / theirs["chronos-2"],
        "/null": own / min(rmse(rows, "persistence"), rmse(rows, "climatology")),
        "intervals": interval_score(rows) / their_intervals,
        "held": rows["y"].is_between(rows["low"], rows["high"]).mean(),
        "seconds": seconds,
    }


def tables(folder, published=None):
    published = published and json.loads(Path(published).read_text())
    lines = []
    for table in tables_in(Path(folder)):
        lines.append(figures_of(table, Path(folder), published))
        if len(lines) == 1:
            print(f"{'':16}", *(f"{name:>10}" for name in lines[0]))
        print(f"{table.name:16}", *(f"{value:10.3g}" for value in lines[-1].values()), flush=True)
    columns = {name: np.array([line[name] for line in lines]) for name in lines[0]}
    summaries = {"values": np.sum, "held": np.mean, "seconds": np.median}
    overall = [summaries.get(name, geometric_mean)(values) for name, values in columns.items()]
    print(f"{'all':16}", *(f"{value:10.4g}" for value in overall))


def geometric_mean(values):
    return np.exp(np.log(values).mean())


def simulated(kind, shape, futures, random):
    """Monthly series, then the same with each of several futures a third as long as their past.

    Half of the shocks' variance is shared by all series, as good and bad years are.
    """
    series, steps = shape
    later = steps // 3

    def shocks(*size):
        return (
            random.normal(size=(size[0], series, size[1])) + random.normal(size=(size[0], 1, size[1]))
        ) / 2**0.5

    drawn = np.concatenate(
        [np.repeat(shocks(1, 50 + steps), futures, axis=0), shocks(futures, later)], axis=2
    )
    y = lfilter([1], [1, -MEMORIES[kind]], drawn)[..., 50:]
    if kind == "season":
        y += 2 * np.sin(2 * np.pi * (np.arange(steps + later) / 12 + random.random((series, 1))))
    return as_table(y[0, :, :steps]), as_table(y.reshape(-1, steps + later))


def as_table(y):
    months = np.arange(np.datetime64("1950-01"), np.datetime64("1950-01") + y.shape[1]).astype("M8[D]")
    names = np.repeat([f"s{number}" for number in range(len(y))], y.shape[1])
    return pl.DataFrame({"time": np.tile(months, len(y)), "series": names, "y": y.ravel()})


def errors_in_futures(model, futures, horizon):
    """The model's RMSE from every later origin of every future, and the share that its intervals hold."""
    rows = fw.Dataset(futures, "y", time="time", groups="series", horizon=horizon).data
    rows = replace(rows, derivations=model.training.derivations, question=model.training.question)
    later = rows.take(np.flatnonzero(rows.time > model.training.time.max()))
    forecasts = replace(later_forecasts(later, history_of(rows), model.history.end), groups=None)
    predicted = model.predictions_for(forecasts).predicted[0]
    low, high = model.intervals_for(forecasts, predicted, 0.9).T
    held = np.mean((low <= forecasts.y) & (forecasts.y <= high))
    return np.sqrt(np.mean(np.square(predicted - forecasts.y))), held


def simulation(runs=100, first_seed=0):
    print("kind, series x steps, horizon: estimate's coverage, beaten, any useful lead, values held, bias")
    for (*shape, horizon), kind in product(DESIGNS, MEMORIES):
        outcomes = []
        for seed in range(int(first_seed), int(first_seed) + int(runs)):
            random = np.random.default_rng([seed, *shape, len(kind)])
            past, futures = simulated(kind, shape, 40 if shape[0] == 1 else 12, random)
            selection = chosen(past, horizon)
            truth, held = errors_in_futures(selection.fit(), futures, horizon)
            estimate, beats = selection.estimate, bool(selection.baseline.beats)
            useful = useful_leads(selection.choice, 0, beats_baseline=beats)
            covered = estimate.low <= truth <= estimate.high
            outcomes.append([covered, beats, bool(useful), held, estimate.value / truth])
        figures = (f"{value:.3f}" for value in np.mean(outcomes, axis=0))
        print(f"{kind:15} {shape[0]} x {shape[1]:3}, {horizon:2}:", *figures, flush=True)


def scale(series):
    """CPU seconds so far and peak memory, after each stage of a study of monthly series of 500 steps."""
    rows = simulated("season", (int(series), 500), 1, np.random.default_rng(0))[0]
    start = time.process_time()

    def done(stage):
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        print(f"{stage:20} {time.process_time() - start:6.1f} s {peak:5.2f} GB", flush=True)

    study = fw.Study(fw.Dataset(rows, "y", time="time", groups="series", horizon=12))
    selection = study.evaluate(n_jobs=1).select()
    selection.fit().forecast()
    done("choose and forecast")
    selection.analyse()
    done("the whole result")
    study.test(selection)
    selection.fit("all").forecast()
    done("test and refit")


if __name__ == "__main__":
    {"tables": tables, "simulation": simulation, "scale": scale}[sys.argv[1]](*sys.argv[2:])
