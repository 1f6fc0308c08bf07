"""Whole commands as processes: against a scikit-learn script, on two cores, and as the rows grow."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_table

KELP = Path(__file__).resolve().parent.parent / "examples" / "kelp.csv"
FOLDWISE = [sys.executable, "-m", "foldwise"]
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"), "1")

# The same candidates, folds and metric. It makes no interval, findings or report.
SCRIPT = """
import numpy as np
import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

train = pl.read_csv("split.csv").filter(pl.col("set") == "train")
X, y = train["temp_anomaly", "nitrate"].to_numpy(), (train["status"] == "healthy").to_numpy()
logistic = LogisticRegression(solver="newton-cholesky", tol=1e-9)
grid = [
    {"model": [KNeighborsClassifier()], "model__n_neighbors": range(1, 51)},
    {"model": [logistic], "model__C": [*np.outer(10.0 ** np.arange(-3, 3), [1, 3]).ravel(), 1e3]},
]
pipeline = Pipeline([("scale", StandardScaler()), ("model", logistic)])
search = GridSearchCV(pipeline, grid, cv=PredefinedSplit(train["fold"].to_numpy()), scoring="neg_brier_score")
print(-search.fit(X, y).best_score_)
"""

EVALUATE = """
import json, sys, time
import sklearn.ensemble, sklearn.impute
from foldwise import Dataset, evaluate

data = Dataset("table.csv", target="y")
began = time.perf_counter()
scores = evaluate(data, ["forest"], n_jobs=int(sys.argv[1])).scores().score
print(json.dumps([time.perf_counter() - began, scores.tolist()]))
"""


def measure(command, environment=ONE_THREAD):
    """Seconds, peak megabytes and output."""
    began = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.PIPE, env=os.environ | environment)
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - began, usage.ru_maxrss / 1024, output


def select(*words, environment=ONE_THREAD):
    shutil.rmtree("study", ignore_errors=True)
    return measure([*FOLDWISE, "select", *words, "--study=study", "--json"], environment)


def write_table(rows):
    """table.csv, and new.csv with as many other rows of the same kind."""
    rng = np.random.default_rng(0)
    slopes = rng.normal(size=20)
    for path in ("table.csv", "new.csv"):
        X = rng.standard_normal((rows, 20))
        table = pl.DataFrame(X, schema=[f"x{column}" for column in range(20)])
        table.with_columns(y=X @ slopes + rng.normal(size=rows)).write_csv(path, float_precision=5)


def write_series(rows, years=200):
    """series.csv, with a noisy random walk at each site."""
    rng = np.random.default_rng(0)
    shape = (rows // years, years)
    values = rng.normal(size=shape).cumsum(axis=1) + 2 * rng.normal(size=shape)
    site, year = np.indices(shape)
    table = pl.DataFrame({"site": site.ravel(), "year": 1820 + year.ravel(), "y": values.ravel()})
    table.write_csv("series.csv", float_precision=5)


def against_a_script():
    measure([*FOLDWISE, "split", KELP, "--target=status", "-o", "split.csv"])
    ours = min(select(KELP, "--target=status", "--model=knn", "--model=logistic") for _ in range(3))
    theirs = min(measure([sys.executable, "-c", SCRIPT]) for _ in range(3))
    np.testing.assert_allclose(json.loads(ours[2])["selected"]["score"], float(theirs[2]), rtol=1e-6)
    row = ["kelp, KNN and logistic", f"{ours[0]:.2f} s", f"{theirs[0]:.2f} s", f"{theirs[0] / ours[0]:.1f}x"]
    print_table(["Work", "foldwise select", "scikit-learn script", "Ratio"], [row])


def on_two_cores():
    def evaluate(jobs):
        return json.loads(measure([sys.executable, "-c", EVALUATE, str(jobs)], {})[2])

    def command(jobs):
        seconds, _, output = select(
            "table.csv", "--target=y", "--model=forest", f"--jobs={jobs}", environment={}
        )
        return seconds, json.loads(output)["candidates"]

    def rows():
        for size in (1_000, 10_000):
            write_table(size)
            for name, work in (("`evaluate`", evaluate), ("whole `select`", command)):
                one, two = work(1), work(2)
                assert one[1] == two[1]
                times = (f"{one[0]:.1f} s", f"{two[0]:.1f} s", f"{one[0] / two[0]:.2f}x")
                yield f"forest, {size:,} x 20, {name}", *times

    print_table(["Work", "One job", "Two jobs", "Ratio"], rows())


def as_rows_grow():
    formula = "--model=linear ~ x0 + x1 * x2"
    series = ["series.csv", "--target=y", "--time=year", "--groups=site", "--horizon=5"]
    commands = {
        "select, ridge": ["select", "table.csv", "--target=y", "--model=ridge", "--study=ridge"],
        "test": ["test", "ridge"],
        "predict": ["predict", "ridge", "new.csv", "-o", "out.csv"],
        "score": ["score", "ridge", "new.csv"],
        "held-out": ["held-out", "ridge", "-o", "out.csv"],
        "report": ["report", "ridge"],
        "split": ["split", "table.csv", "--target=y", "-o", "out.csv"],
        "select, a formula": ["select", "table.csv", "--target=y", formula, "--study=formula"],
        "effects": ["effects", "formula"],
        "select, series of 200 years": ["select", *series, "--study=series"],
        "forecast": ["forecast", "series", "-o", "out.csv"],
    }
    costs = {name: [] for name in commands}
    for rows in (1_000, 100_000, 1_000_000):
        subprocess.run([sys.executable, __file__, f"--write={rows}"], check=True)  # children inherit our peak
        for study in ("ridge", "formula", "series"):
            shutil.rmtree(study, ignore_errors=True)
        for name, words in commands.items():
            Path("out.csv").unlink(missing_ok=True)
            costs[name].append(measure([*FOLDWISE, *words]))
    print_table(
        ["Command", "1,000 rows", "100,000 rows", "1,000,000 rows"],
        (
            [name, *(f"{seconds:.1f} s, {peak:,.0f} MB" for seconds, peak, _ in by_size)]
            for name, by_size in costs.items()
        ),
    )


PARTS = {"script": against_a_script, "cores": on_two_cores, "rows": as_rows_grow}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    parser.add_argument("--write", type=int, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.write:
        write_table(arguments.write)
        write_series(arguments.write)
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in [arguments.only] if arguments.only else PARTS:
            PARTS[name]()
            print()
