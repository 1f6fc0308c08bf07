"""Forecasts with default options: on real tables beside their peers, in simulation, and on many series.

    python benchmarks/forecasts.py tables FOLDER [PUBLISHED.json]
    python benchmarks/forecasts.py simulation [RUNS]
    python benchmarks/forecasts.py scale SERIES

`forecast_peers.py` writes FOLDER. PUBLISHED.json has peers' scores by table, to use in place of its own.
"""

import json
import sys
import time
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
from forecast_tables import tables_in
from scipy.signal import lfilter

import foldwise as fw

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


def simulated(kind, series, steps, random):
    """Monthly series, half of whose variance comes from shocks that they all share."""
    shocks = (random.normal(size=(series, steps + 50)) + random.normal(size=steps + 50)) / np.sqrt(2)
    memory = {"walk": 1, "autoregression": 0.7, "season": 0.4, "noise": 0}[kind]
    y = lfilter([1], [1, -memory], shocks, axis=1)[:, 50:]
    if kind == "season":
        y += 2 * np.sin(2 * np.pi * (np.arange(steps) / 12 + random.random((series, 1))))
    months = np.arange(np.datetime64("1900-01"), np.datetime64("1900-01") + steps).astype("M8[D]")
    names = np.repeat([f"s{number}" for number in range(series)], steps)
    return pl.DataFrame({"time": np.tile(months, series), "series": names, "y": y.ravel()})


def true_rmse(kind, selection, rows, steps, horizon, random):
    """The chosen model's RMSE over 20 other futures of its series, each half as long as their past.

    Climatology falls ever further behind a random walk, so a far future would not be what was estimated.
    """
    model, series = selection.fit(), rows["series"].n_unique()
    y = rows["y"].to_numpy().reshape(series, -1)
    raise NotImplementedError


if __name__ == "__main__":
    {"tables": tables}[sys.argv[1]](*sys.argv[2:])
