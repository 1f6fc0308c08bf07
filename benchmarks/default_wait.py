"""The whole default command on every core, against an earlier release's.

    python benchmarks/default_wait.py --earlier PYTHON [--tries 3]

PYTHON is an interpreter that has the earlier release, with the same libraries. Both need compiled bytecode.
"""

import argparse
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

# A table of the reference folder, the columns to drop, and the command's options.
CASES = [
    ("kelp", "", "--target status"),
    ("islp_auto", "name", "--target mpg"),
    ("splotdata", "PlotObservationID GIVD_ID Country", "--target Species_richness --coords lon,lat"),
    ("ecuador", "", "--target slides --coords x,y"),
    ("anguilla_train", "Site", "--target Angaus"),
    ("islp_bikeshare", "casual registered", "--target bikers"),
    ("california_housing", "", "--target median_house_value --coords longitude,latitude"),
    ("diamonds", "", "--target price"),
]
MOST_ROWS = 50_000


def seconds(python, options, folder):
    shutil.rmtree(folder / "study", ignore_errors=True)
    command = [python, "-m", "foldwise", "select", "table.csv", *options.split(), "--study", "study"]
    began = time.perf_counter()
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--earlier", required=True)
    parser.add_argument("--tries", type=int, default=3)
    arguments = parser.parse_args()
    lines, ratios = [], []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, dropped, options in CASES:
            path = Path(os.environ["FOLDWISE_REFERENCE"], "data", f"{name}.csv")
            table = pl.read_csv(path, infer_schema=False).drop(dropped.split()).head(MOST_ROWS)
            table.write_csv(folder / "table.csv")
            pythons = (sys.executable, arguments.earlier)
            tries = [[seconds(python, options, folder) for python in pythons] for _ in range(arguments.tries)]
            ours, theirs = np.min(tries, axis=0)
            ratios.append(ours / theirs)
            coordinates = "yes" if "--coords" in options else ""
            lines.append(
                [name, f"{len(table):,}", coordinates, f"{ours:.1f}", f"{theirs:.1f}", f"{ratios[-1]:.2f}"]
            )
    lines.append(["geometric mean", "", "", "", "", f"{np.exp(np.log(ratios).mean()):.2f}"])
    print_table(["Table", "Rows", "Coordinates", "Seconds", "Earlier release", "Ratio"], lines)


if __name__ == "__main__":
    main()
