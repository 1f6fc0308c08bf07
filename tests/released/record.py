"""Runs the released cases through the command, and takes down their figures.

As a script, it writes the snapshots and studies that are missing. Run it on the release to be pinned:

    python tests/released/record.py
"""

import io
import json
import shutil
import tempfile
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib.metadata import version
from math import isclose
from pathlib import Path

import numpy as np
import polars as pl
import rasterio

import foldwise as fw
from foldwise.cli import run

HERE = Path(__file__).parent
SNAPSHOTS = HERE / "format-2" / "snapshots"
STUDIES = HERE / "format-2" / "studies"
SURVEY = "survey.csv --features depth,cover,habitat"
# By name: the options of `select`, and what to predict.
LATER_FINDINGS = ("overdispersion",)  # which the release didn't look for
CASES = {
    "number": ("fields.csv --target crop", "new-fields.csv"),
    "blend": ("fields.csv --target crop --seed 1", "new-fields.csv"),
    "counts": (f"{SURVEY} --target fish --no-coords", "later.csv"),
    "two-classes": (f"{SURVEY} --target seen --no-coords --threshold f1", "later.csv"),
    "three-classes": (f"{SURVEY} --target zone --no-coords --id plot", "later.csv"),
    "weights": (f"{SURVEY} --target mass --no-coords --weights hours --metric mae", "later.csv"),
    "groups": (f"{SURVEY} --target mass --no-coords --groups site --by habitat", "later.csv"),
    "time": (f"{SURVEY} --target mass --no-coords --time date", "later.csv"),
    "groups-and-time": ("panel.csv --target growth --groups site --time date", "next-quarter.csv"),
    "coordinates": (f"{SURVEY} --target mass --coords lon,lat", "later.csv"),
    "classes-at-places": (f"{SURVEY} --target seen --coords lon,lat --groups site", "later.csv"),
    "background": (
        "background.csv --target present --presence-background --coords x,y --crs 32633 --categorical soil",
        "places.csv",
    ),
    "rasters": ("records.csv --rasters layers --draw-background 150 --categorical soil", "layers"),
    "effort": (
        f"{SURVEY} --target fish --no-coords --groups site --by habitat --metric poisson_deviance "
        "--model poisson:offset=hours --model gam:offset=hours --model baseline",
        "later.csv",
    ),
    "effort-and-weights": (
        "survey.csv --features depth,habitat --target fish --no-coords --weights cover "
        "--model ridge:offset=hours,alpha=1,30 --model linear:offset=hours",
        "later.csv",
    ),
    "grid": (
        f"{SURVEY} --target mass --no-coords --test-data later.csv --cv kfold:k=4,repeats=2 --rule one-se "
        "--model ridge:transform=log,alpha=0.1,10,100 --model linear:degree=1..2 "
        "--model knn:k=3,9,weights=uniform,distance --interval corrected-t --learning-curve --seed 3",
        "later.csv",
    ),
    "nested": (
        f"{SURVEY} --target seen --no-coords --cv kfold:k=4 --metric auc --nested --permutations 19 "
        "--model logistic:C=0.1,10 --model knn:k=5,15 --model forest:trees=8,leaf=5",
        "later.csv",
    ),
}
# The cases whose studies are kept as well.
UNTESTED = ("blend", "background")
TESTED = ("two-classes", "rasters", "effort", "groups-and-time")
SENTENCE = "(any sentence)"
SENTENCES = {"description", "purpose", "method", "of", "reason", "failure", "test_design", "test_caveats"}
# Wording, the installation, and how a figure was computed are all free to change.
NOT_PINNED = {"notes", "message", "remedy", "version", "versions", "command", "engine", "declined", "index"}


def copy_tables(folder):
    shutil.copytree(HERE / "format-2" / "tables", folder, dirs_exist_ok=True)
    for name in ("survey.csv", "later.csv"):
        shutil.copy(HERE / "format-1" / name, folder)


def releases():
    """Of the libraries whose trees and solvers give other figures from one release to the next."""
    return {name: version(name) for name in ("scikit-learn", "lightgbm")}


def foldwise(words, code=0):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        returned = run(words.split())
    assert returned == code, err.getvalue()
    return out.getvalue()


def figures(value, key=None):
    """Without its wording, and to 9 digits."""
    if isinstance(value, dict):
        return {name: figures(part, name) for name, part in value.items() if name not in NOT_PINNED}
    if isinstance(value, list):
        return [figures(part, key) for part in value[:: 10 if key in ("sample", "domain", "folds") else 1]]
    if isinstance(value, float):
        return float(f"{value:.9g}")
    if isinstance(value, str) and (key in SENTENCES or (key == "rule" and " " in value)):
        return SENTENCE
    return value


def result_figures(result):
    """Every candidate keeps its score, and the chosen one all of its metrics."""
    candidates = {candidate["name"]: candidate for candidate in result["candidates"]}
    if result["spatial"] and (variogram := result["spatial"]["variogram"]):
        # Where many curves fit equally well, the processor's rounding picks one.
        del variogram["range"], variogram["nugget"]
    return figures(
        result
        | {
            "candidates": list(candidates),
            "scores": [candidate["score"] for candidate in candidates.values()],
            "thresholds": [candidate["threshold"] for candidate in candidates.values()],
            "chosen": candidates[result["selected"]["name"]],
            "indistinguishable": "".join("01"[name in result["indistinguishable"]] for name in candidates),
            "finding_codes": [
                finding["code"] for finding in result["findings"] if finding["code"] not in LATER_FINDINGS
            ],
            "findings": {finding["code"]: finding["evidence"] for finding in result["findings"]},
        }
    )


def predictions(study, new, options=""):
    """The columns that `predict` adds, or every 13th cell of each band of its map."""
    if Path(new).is_dir():
        foldwise(f"predict {study} {new} -o map.tif {options}")
        with rasterio.open("map.tif") as raster:
            bands = zip(raster.descriptions, raster.read().reshape(raster.count, -1)[:, ::13], strict=True)
        return figures({name: np.where(np.isnan(band), None, band).tolist() for name, band in bands})
    foldwise(f"predict {study} {new} -o predicted.csv {options}")
    added = pl.read_csv("predicted.csv").drop(pl.read_csv(new).columns)
    return figures(added.head(12).to_dict(as_series=False))


def held_out(study):
    """The rows of each split and of the test, and their predictions."""
    foldwise(f"held-out {study} -o held-out.csv")
    lines = pl.read_csv("held-out.csv", schema_overrides={"split": pl.String}).sort("split", "row")
    predicted = lines.select("^(predicted|suitability|probability_.*)$")
    return {
        "splits": dict(lines.group_by("split", maintain_order=True).agg("row").iter_rows()),
        "held_out": figures(predicted.to_dict(as_series=False)),
    }


def snapshot(name):
    """Run a case in the current folder, which holds the tables."""
    options, new = CASES[name]
    result = json.loads(foldwise(f"select {options} --study study --jobs 1 --test --json"))
    return {
        **result_figures(result),
        **held_out("study"),
        "predicted_from_all_rows": predictions("study", new, "--rows all"),
        "predicted_from_training_rows": predictions("study", new, "--rows training"),
    }


def differences(released, today, path=""):
    """Where today's figures depart from the released ones. A dictionary may have gained keys."""
    if isinstance(released, dict) and isinstance(today, dict):
        for key, part in released.items():
            yield from differences(part, today.get(key, "(absent)"), f"{path}.{key}")
    elif isinstance(released, list) and isinstance(today, list) and len(released) == len(today):
        for position, pair in enumerate(zip(released, today, strict=True)):
            yield from differences(*pair, f"{path}[{position}]")
    elif isinstance(released, float) and isinstance(today, float):
        if not isclose(released, today, rel_tol=1e-6, abs_tol=1e-9):
            yield f"{path} was {released}, and is {today}"
    elif released != today:
        yield f"{path} was {released!r}, and is {today!r}"


def assert_same(released, today):
    changes = list(differences(released, today))
    assert not changes, "\n".join([f"{len(changes)} changed:", *changes[:25]])


def write(path, taken):
    """One line for each key."""
    lines = (f'"{key}":{json.dumps(value, separators=(",", ":"))}' for key, value in taken.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", newline="\n")


def keep_study(name):
    """Without what a study can do without, and with the names of its plots."""
    foldwise(f"select {CASES[name][0]} --study study --jobs 1 {'--test' if name in TESTED else ''}")
    shutil.copytree(
        "study", STUDIES / name / "study", ignore=shutil.ignore_patterns("fits", "lock", "*.html")
    )
    (STUDIES / name / "plots.txt").write_text("\n".join(fw.open_study("study").plots) + "\n", newline="\n")


@contextmanager
def beside_the_tables():
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        copy_tables(scratch)
        yield


if __name__ == "__main__":
    for case in CASES:
        if not (SNAPSHOTS / f"{case}.json").exists():
            with beside_the_tables():
                write(SNAPSHOTS / f"{case}.json", {"releases": releases(), **snapshot(case)})
        if case in UNTESTED + TESTED and not (STUDIES / case).exists():
            with beside_the_tables():
                keep_study(case)
