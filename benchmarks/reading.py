"""What a Dataset costs beside polars' own `read_csv`, on the same file.

python benchmarks/reading.py [ROWS]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from harness import best_time, print_table

from foldwise.workflow.dataset import Dataset


def measurements(rows, rng):
    return pl.DataFrame({f"x{at}": rng.normal(size=rows).round(5) for at in range(20)})


def counts(rows, rng):
    return pl.DataFrame({f"x{at}": rng.integers(0, 10 ** (1 + at % 4), size=rows) for at in range(20)})


def survey(rows, rng):
    gaps = pl.Series(
        np.where(rng.random(rows) < 0.05, np.nan, rng.normal(size=rows).round(3)), nan_to_null=True
    )
    return measurements(rows, rng)[:, :8].with_columns(
        site=pl.Series([f"site {at}" for at in range(200)]).gather(rng.integers(0, 200, rows)),
        habitat=pl.Series(["reef", "sand", "kelp forest"]).gather(rng.integers(0, 3, rows)),
        date=np.datetime64("2015-01-01") + rng.integers(0, 3000, rows),
        count=rng.poisson(4, rows),
        depth=gaps,
    )


CASES = {
    "20 measurements": (measurements, {}),
    "20 counts": (counts, {}),
    "survey: labels, dates, gaps": (survey, {}),
    "survey with semicolons and decimal commas": (survey, {"separator": ";", "decimal_comma": True}),
}


def compare(name, rows, folder):
    make, dialect = CASES[name]
    path = Path(folder) / "table.csv"
    make(rows, np.random.default_rng(0)).write_csv(path, null_value="NA", **dialect)
    theirs, frame = best_time(lambda: pl.read_csv(path, null_values="NA", **dialect))
    ours, dataset = best_time(lambda: Dataset(path, target="x3", task="regression"))
    for at, feature in enumerate(dataset.data.features):
        if feature not in dataset.data.levels:
            np.testing.assert_array_equal(dataset.data.X[:, at], frame[feature].to_numpy())
    return name, f"{path.stat().st_size / 1e6:.0f}", f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}"


if __name__ == "__main__":
    rows = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    print(f"{rows:,} rows, {pl.thread_pool_size()} threads\n")
    with tempfile.TemporaryDirectory() as folder:
        header = ["Table", "MB", "read_csv (s)", "Dataset (s)", "Ratio"]
        print_table(header, (compare(name, rows, folder) for name in CASES))
