"""The default selection against an earlier release's and default CatBoost.

    python benchmarks/default_models.py FOLDER --earlier PYTHON --peers PYTHON [--half 1] [--autogluon]

Each PYTHON is an interpreter with polars and pyarrow: one has the earlier release, and the other CatBoost
and, for --autogluon, `autogluon.tabular[lightgbm,catboost,xgboost,fastai]`. Every side runs at one thread on
the same rows. FOLDER keeps the splits and each side's figures; delete a side's file to run it again.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from harness import print_table
from real_tables import FIELD_TABLES, TABLES

POOLS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "POLARS_MAX_THREADS")
MOST_ROWS, FEW_ROWS, VERY_FEW_ROWS = 50_000, 1_000, 500
ALL_TABLES = (*TABLES, *FIELD_TABLES)


def write_splits(tables, folder):
    """A third of each table is fresh. In a small one each third takes its turn, and in a tiny one twice."""
    folder.mkdir(parents=True, exist_ok=True)
    sizes = {}
    for table in tables:
        whole = table.read()
        turns = 6 if len(whole) <= VERY_FEW_ROWS else 3 if len(whole) <= FEW_ROWS else 1
        for turn in range(turns):
            rows = whole.sample(fraction=1, shuffle=True, seed=turn // 3).head(MOST_ROWS)
            fresh = np.arange(len(rows)) % 3 == turn % 3
            rows.filter(~fresh).write_parquet(folder / f"{table.name}.{turn}.train.parquet")
            rows.filter(fresh).write_parquet(folder / f"{table.name}.{turn}.fresh.parquet")
        sizes[table.name] = rows.shape
    return sizes


def run_side(name, python, side, folder):
    """The side's line for each split, which it works out unless the folder has them."""
    kept = folder / f"{name}.jsonl"
    if not kept.exists():
        environment = {**os.environ, **dict.fromkeys(POOLS, "1")}
        if python != sys.executable:
            environment.pop("PYTHONPATH", None)
        command = [python, Path(__file__).with_name("default_sides.py"), side, folder]
        kept.write_bytes(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
    return [json.loads(line) for line in kept.read_text().splitlines() if line.startswith("{")]


def by_table(lines, tables):
    """Loss (RMSE or the Brier score) and CPU seconds, as (tables, 2)."""
    figures = []
    for table in tables:
        splits = [line for line in lines if line["name"].rpartition(".")[0] == table.name]
        squares, seconds = (np.mean([line[key] for line in splits]) for key in ("squares", "seconds"))
        figures.append([squares if table.classes else np.sqrt(squares), seconds])
    return np.array(figures)


def report(tables, sizes, sides):
    ours = sides["foldwise"]
    others = {name: figures for name, figures in sides.items() if name != "foldwise"}
    halves = np.array([ALL_TABLES.index(table) % 2 + 1 for table in tables])
    field = np.array([table.field for table in tables])
    print_table(
        ["Table", "Half", "Rows", "Loss", "CPU s", *(f"Loss / {name}" for name in others)],
        (
            [
                table.name + (" (field)" if table.field else ""),
                halves[at],
                f"{sizes[table.name][0]:,} x {sizes[table.name][1] - 1}",
                f"{ours[at, 0]:.4g}",
                f"{ours[at, 1]:.1f}",
                *(f"{ours[at, 0] / theirs[at, 0]:.3f}" for theirs in others.values()),
            ]
            for at, table in enumerate(tables)
        ),
    )
    parts = {f"half {half}": halves == half for half in np.unique(halves)} | {"all": halves > 0}
    parts |= {f"{part}, field": among & field for part, among in parts.items()}
    print()
    print_table(
        ["foldwise, as a share of", "Tables", "Loss", "CPU", "CPU, summed"],
        (
            [
                name,
                part,
                *(f"{ratio:.3f}" for ratio in np.exp(np.log(ours / theirs)[among].mean(axis=0))),
                f"{ours[among, 1].sum() / theirs[among, 1].sum():.3f}",
            ]
            for name, theirs in others.items()
            for part, among in parts.items()
        ),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--earlier", required=True)
    parser.add_argument("--peers", required=True)
    parser.add_argument("--autogluon", action="store_true")
    parser.add_argument("--half", type=int, choices=(1, 2))
    options = parser.parse_args()
    sides = {
        "foldwise": (sys.executable, "foldwise"),
        "earlier release": (options.earlier, "foldwise"),
        "CatBoost": (options.peers, "catboost"),
    }
    if options.autogluon:
        sides["AutoGluon"] = (options.peers, "autogluon")
    tables, sizes = [], {}
    lines = {name: [] for name in sides}
    for half in [options.half] if options.half else [1, 2]:
        folder = options.folder / f"half-{half}"
        tables += ALL_TABLES[half - 1 :: 2]
        sizes |= write_splits(ALL_TABLES[half - 1 :: 2], folder)
        for name, side in sides.items():
            lines[name] += run_side(name, *side, folder)
    report(tables, sizes, {name: by_table(lines[name], tables) for name in sides})


if __name__ == "__main__":
    main()
