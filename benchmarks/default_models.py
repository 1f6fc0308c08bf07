"""The default selection against an earlier release's, AutoGluon's medium preset and default CatBoost.

    python benchmarks/default_models.py --earlier PYTHON --peers PYTHON [--half 1] [--jobs 2]

Each PYTHON is an interpreter with polars and pyarrow: one has the earlier release, and the other has
`autogluon.tabular[lightgbm,catboost,xgboost,fastai]`. Every side runs at one thread on the same rows.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from harness import print_table
from real_tables import TABLES

POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
MOST_ROWS, FEW_ROWS = 50_000, 1_000


def write_splits(tables, folder):
    """A third of each table is fresh. In a small one, each third takes its turn."""
    sizes = {}
    for table in tables:
        rows = table.read().sample(fraction=1, shuffle=True, seed=0).head(MOST_ROWS)
        sizes[table.name], third = rows.shape, np.arange(len(rows)) % 3
        for turn in range(3 if len(rows) <= FEW_ROWS else 1):
            rows.filter(third != turn).write_parquet(folder / f"{table.name}.{turn}.train.parquet")
            rows.filter(third == turn).write_parquet(folder / f"{table.name}.{turn}.fresh.parquet")
    return sizes


def run_side(python, side, folder):
    environment = {**os.environ, **dict.fromkeys(POOLS, "1")}
    if python != sys.executable:
        environment.pop("PYTHONPATH", None)
    command = [python, Path(__file__).with_name("default_sides.py"), side, folder]
    printed = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True, text=True).stdout
    return [json.loads(line) for line in printed.splitlines() if line.startswith("{")]


def by_table(lines, tables):
    """Loss (RMSE or the Brier score) and CPU seconds, as (tables, 2)."""
    figures = []
    for table in tables:
        own = [line for line in lines if line["name"].rpartition(".")[0] == table.name]
        squares, seconds = (np.mean([line[key] for line in own]) for key in ("squares", "seconds"))
        figures.append([squares if table.classes else np.sqrt(squares), seconds])
    return np.array(figures)


def report(tables, sizes, sides):
    ours, *others = sides.values()
    best = np.min([each[:, 0] for each in others], axis=0)
    print_table(
        ["Table", "Half", "Rows", *(f"{side}: loss, CPU s" for side in sides), "Loss / best other"],
        (
            [
                table.name,
                TABLES.index(table) % 2 + 1,
                f"{sizes[table.name][0]:,} x {sizes[table.name][1] - 1}",
                *(f"{each[at, 0]:.4g}, {each[at, 1]:.1f}" for each in sides.values()),
                f"{ours[at, 0] / best[at]:.2f}",
            ]
            for at, table in enumerate(tables)
        ),
    )
    halves = np.array([TABLES.index(table) % 2 + 1 for table in tables])
    parts = {f"half {half}": halves == half for half in np.unique(halves)} | {"all": halves > 0}
    print()
    print_table(
        ["foldwise, as a share of", "Tables", "Loss", "CPU", "CPU, summed"],
        (
            [
                side,
                part,
                *(f"{each:.3f}" for each in np.exp(np.log(ours / theirs)[among].mean(axis=0))),
                f"{ours[among, 1].sum() / theirs[among, 1].sum():.3f}",
            ]
            for side, theirs in list(sides.items())[1:]
            for part, among in parts.items()
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--earlier", required=True)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--half", type=int, choices=(1, 2))
    parser.add_argument("--jobs", type=int, default=1, help="how many sides run at once")
    options = parser.parse_args()
    tables = TABLES if options.half is None else TABLES[options.half - 1 :: 2]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        sizes = write_splits(tables, Path(folder))
        sides = {
            "AutoGluon": (options.peers, "autogluon"),
            "CatBoost": (options.peers, "catboost"),
            "last release": (options.earlier, "foldwise"),
            "foldwise": (sys.executable, "foldwise"),
        }
        running = {name: pool.submit(run_side, *side, folder) for name, side in sides.items()}
        report(tables, sizes, {name: by_table(running[name].result(), tables) for name in reversed(sides)})


if __name__ == "__main__":
    main()
