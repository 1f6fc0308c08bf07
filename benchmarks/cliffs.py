"""Awkward tables: the CPU time of whole commands at one thread, against an earlier release."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from commands import ONE_THREAD
from harness import print_table

LEAVE_ONE_OUT = ["--model=ridge", "--model=knn", "--cv=loo"]

# Each is the table's shape, and the command's further words.
CLIFFS = {
    "200 x 5,000, two classes": ({"rows": 200, "columns": 5_000, "classes": 2}, []),
    "200 x 5,000, a number": ({"rows": 200, "columns": 5_000}, []),
    "2,000 x 8, 50 classes": ({"rows": 2_000, "columns": 8, "classes": 50}, []),
    "20,000 x 8 and 500 levels": ({"rows": 20_000, "columns": 8, "levels": 500}, []),
    "2,000 x 8 and 5 levels, leave-one-out": ({"rows": 2_000, "columns": 8, "levels": 5}, LEAVE_ONE_OUT),
    "2,000 x 8 with gaps, leave-one-out": ({"rows": 2_000, "columns": 8, "gaps": 0.05}, LEAVE_ONE_OUT),
}


def write_table(path, *, rows, columns, classes=0, levels=0, gaps=0.0):
    """Eight of the columns bear on the target `y`, as does the category `kind`."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    signal = X[:, :8] @ rng.normal(size=(8, max(1, classes))) + np.sin(2 * X[:, :1])
    X[rng.random(X.shape) < gaps] = np.nan
    table = pl.DataFrame(X, schema=[f"x{column}" for column in range(columns)], orient="row").fill_nan(None)
    if levels:
        kind = rng.integers(levels, size=rows)
        signal += rng.normal(size=(levels, signal.shape[1]))[kind]
        table = table.with_columns(kind=pl.Series([f"k{each}" for each in kind]))
    noisy = signal / signal.std(axis=0) * 3 + rng.normal(size=signal.shape)
    y = pl.Series([f"c{each}" for each in noisy.argmax(axis=1)] if classes else noisy[:, 0])
    table.with_columns(y=y).write_csv(path, float_precision=5)


def run(python, *words):
    """CPU seconds and peak megabytes."""
    command = [python, "-m", "foldwise", *words]
    own_path = {} if python == sys.executable else {"PYTHONPATH": ""}  # so that it finds its own release
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=os.environ | ONE_THREAD | own_path)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def select(python, table, *words, target="y"):
    shutil.rmtree("study", ignore_errors=True)
    return run(python, "select", table, f"--target={target}", "--study=study", "--jobs=1", *words)


def against(earlier, diamonds):
    def row(name, *command, **options):
        ours, theirs = (select(python, *command, **options)[0] for python in (sys.executable, earlier))
        return name, f"{ours:.1f} s", f"{theirs:.1f} s", f"{ours / theirs:.2f}"

    for name, (shape, words) in CLIFFS.items():
        write_table("table.csv", **shape)
        yield row(name, "table.csv", *words)
    if diamonds:
        yield row("diamonds.csv", diamonds, target="price")


def large():
    def row(name, seconds, peak):
        return name, f"{seconds:.1f} s", f"{peak:,.0f} MB"

    for levels in (5, 500):
        write_table("table.csv", rows=200_000, columns=8, levels=levels)
        yield row(
            f"ridge, 200,000 x 8 and {levels} levels", *select(sys.executable, "table.csv", "--model=ridge")
        )
    write_table("table.csv", rows=20_000, columns=8)
    select(sys.executable, "table.csv", "--model=knn")
    write_table("new.csv", rows=1_000_000, columns=8)
    yield row(
        "KNN predicts 1,000,000 x 8", *run(sys.executable, "predict", "study", "new.csv", "-o", "out.csv")
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--earlier", required=True, metavar="PYTHON", help="one that has the earlier release")
    earlier = Path(
        shutil.which(parser.parse_args().earlier) or sys.exit("That Python was not found.")
    ).absolute()
    reference = os.environ.get("FOLDWISE_REFERENCE")
    diamonds = reference and next(Path(reference).resolve().rglob("diamonds.csv"), None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        print_table(["Table", "CPU", "Earlier release", "Ratio"], against(earlier, diamonds))
        print()
        print_table(["Work", "CPU", "Peak memory"], large())
