"""What must hold for every question, kind of target and weighting, on the default list of models.

To join the suite, a feature adds a level to `FACTORS` in cases.py: the options that turn it on, named as
`Dataset` names them. Give `made_up_tables` any column that they name, and add to `REFUSED` any level that the
feature can't be used with. The cases are then chosen again, so that it meets every other level. A new
invariant is a function marked `@invariant`. A fault that is yet to be mended goes in `KNOWN_FAULTS`.
"""

import io
import json
import pickle
import runpy
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from fnmatch import fnmatch
from functools import cached_property
from itertools import combinations, product
from math import isclose
from pathlib import Path
from traceback import format_exception
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run

design = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("cases.py"))))
CASES = design.covering_cases()

# By invariant and a pattern of cases' names. Each must fail, so mending the fault means removing its line.
KNOWN_FAULTS = {}

FOLDS = 3
# Rescaled values are rounded differently, and LightGBM holds targets and weights in single precision.
ROUNDING = 1e-5
INVARIANTS = {}


def invariant(applies=lambda case: True):
    """Register a check of a case's base run, for the cases that it `applies` to."""

    def register(check):
        INVARIANTS[check.__name__] = (check, applies)
        return check

    return register


def has(*options):
    return lambda case: any(option in case.options for option in options)


def differences(ours, theirs, tolerance, path=""):
    """Where two nests of dictionaries, lists and arrays differ."""
    ours, theirs = (side.tolist() if hasattr(side, "tolist") else side for side in (ours, theirs))
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key in ours:
            yield from differences(ours[key], theirs[key], tolerance, f"{path}/{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for at, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from differences(*pair, tolerance, f"{path}/{at}")
    elif isinstance(ours, float) and isinstance(theirs, float):
        close = isclose(ours, theirs, rel_tol=tolerance, abs_tol=tolerance / 100)
        if not (close or (np.isnan(ours) and np.isnan(theirs))):
            yield f"{path}: {ours} and {theirs}"
    elif ours != theirs:
        yield f"{path}: {ours!r:.300} and {theirs!r:.300}"


def assert_same(ours, theirs, what, tolerance=0.0):
    unlike = list(differences(ours, theirs, tolerance))
    if unlike:
        raise AssertionError(f"{what}: {len(unlike)} differences, such as\n  " + "\n  ".join(unlike[:6]))


def without(values, *keys):
    return {key: value for key, value in values.items() if key not in keys}


def command(*words):
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        code = run([str(word) for word in words])
    assert code == 0, err.getvalue()
    return out.getvalue()


def flags(options):
    for name, value in options.items():
        yield "--" + name.replace("_", "-")
        if value is not True:
            yield ",".join(value) if isinstance(value, tuple) else value


class Base:
    """A case's own run, as a live study with a folder, which all of its invariants share."""

    def __init__(self, case, folder, save_raster):
        self.options, self.folder = case.options, folder
        self.target = self.options["target"]
        self._save_raster = save_raster
        self.table, self.new = design.made_up_tables(case)
        self.study = fw.Study(self.dataset("live", self.table), cv=FOLDS, path="live/the.study")
        self.evaluation = self.study.evaluate(n_jobs=1)
        self.selection = self.evaluation.select(learning_curve=False)
        self.untested = self.selection.to_dict()
        self.printed = str(self.selection)
        shutil.copytree("live/the.study", "sealed/the.study")
        self.final = self.study.test(self.selection)
        self.models = {rows: self.selection.fit(rows) for rows in ("training", "all")}

    def dataset(self, name, table, layers=None):
        """Write a table and any rasters to a folder of this name, and read them with the case's options."""
        Path(name, "layers").mkdir(parents=True)
        table.write_csv(f"{name}/table.csv")
        options = self.options
        if "rasters" in options:
            for layer, values in (layers or design.layers()).items():
                self._save_raster(f"{name}/layers/{layer}.tif", values)
            options = options | {"rasters": f"{name}/layers"}
        return fw.Dataset(f"{name}/table.csv", **options)

    @cached_property
    def training(self):
        """The table's training rows, in the order that the folds count them."""
        Path("split").mkdir()
        with chdir("live"):
            command("split", "table.csv", *flags(self.options), "--cv", FOLDS, "-o", "../split/sets.csv")
        return self.table.filter(pl.read_csv("split/sets.csv")["set"] == "train")

    @cached_property
    def tested(self):
        return self.table[self.final.predictions().to_polars()["row"]]

    def with_sets(self, table):
        """The table with a column `set` that marks this run's training and test rows."""
        sets = dict.fromkeys(self.training["plot"], "train") | dict.fromkeys(self.tested["plot"], "test")
        return table.with_columns(set=pl.col("plot").replace_strict(sets, default="left out"))

    @cached_property
    def rewritten(self):
        """A study without a folder, of the table with other values in every row that doesn't train."""
        rng, table = np.random.default_rng(1), self.with_sets(self.table)
        n, is_sealed = len(table), table["set"] != "train"
        wild = {
            "depth": rng.normal(0, 1e6, n),
            "cover": pl.Series([None, -3.5] * (n // 2)),
            "soil": np.full(n, "never seen"),
            "trust": rng.uniform(100, 1e4, n),
            "hours": rng.uniform(100, 1e4, n),
            "mass": rng.normal(-1e6, 1e3, n),
            "fish": rng.integers(1_000, 9_000, n),
            "seen": np.where(rng.random(n) < 0.2, "yes", "no"),
            "zone": rng.choice(["low", "never seen"], n),
            "present": (rng.random(n) < 0.8).astype(int),
        }
        table = table.with_columns(
            pl.when(is_sealed).then(pl.Series(values)).otherwise(name).alias(name)
            for name, values in wild.items()
            if name in table.columns
        )
        layers = design.layers()
        if "rasters" in self.options:
            cells = design.cells_of(table.filter(is_sealed))
            layers["depth"][cells], layers["soil"][cells] = wild["depth"][is_sealed.to_numpy()], 40
        study = fw.Study(self.dataset("rewritten", table, layers), cv=FOLDS, test_column="set")
        return SimpleNamespace(table=table, layers=layers, study=study, evaluation=study.evaluate(n_jobs=1))

    @cached_property
    def printed_first(self):
        """The selection from the rewritten table, printed before anything else was read."""
        selection = self.rewritten.evaluation.select(learning_curve=False)
        str(selection)
        return selection


@invariant()
def sealed_rows(base):
    """Rewriting the sealed rows changes neither the result before the test nor the model."""
    selection = base.printed_first
    # The same rows are sealed by a column, since a new draw would be stratified by the new targets.
    about_the_draw = ("test_design", "test_caveats", "notes")
    assert_same(
        without(base.untested, *about_the_draw), without(selection.to_dict(), *about_the_draw), "result"
    )
    assert_same(base.selection.fit().columns(base.new), selection.fit().columns(base.new), "model")


def public_numbers(value, seen):
    """Every number that can be reached from a value through containers and public attributes."""
    if isinstance(value, float):
        yield value
    elif id(value) not in seen:
        seen[id(value)] = value  # kept alive, so that its id is not used again
        parts = []
        if isinstance(value, np.ndarray):
            parts = value.ravel().tolist() if value.dtype.kind in "fO" else []
        elif isinstance(value, pl.DataFrame):
            parts = value.rows()
        elif isinstance(value, dict):
            parts = value.values()
        elif isinstance(value, list | tuple | set | frozenset):
            parts = value
        elif type(value).__module__.startswith("foldwise."):
            # Nested validation is left out, since it would repeat the whole run for each fold.
            names = [name for name in dir(value) if not name.startswith("_") and name != "nested"]
            parts = [getattr(value, name, None) for name in names]
        for part in parts:
            yield from public_numbers(part, seen)


@invariant()
def reading_first(base):
    """A selection prints the same after its attributes have been read, none of which holds a sealed row."""
    rewritten = base.rewritten
    selection = rewritten.evaluation.select(learning_curve=False)
    selection.response("depth")
    stored = fw.open_study("sealed/the.study")
    live = [rewritten.study, rewritten.evaluation, selection, selection.fit(), selection.predictions().to_dict()]
    kept = [stored, stored.fit(), stored.predictions().to_dict(), stored.report_values()]
    for objects, table, layers in (
        (live, rewritten.table, rewritten.layers),
        (kept, base.with_sets(base.table), design.layers()),
    ):
        if "rasters" in base.options:
            table = table.with_columns(depth=layers["depth"][design.cells_of(table)])
        # Counts and classes recur in the training rows, so a sealed row of those is known by its depth.
        known_by = "mass" if base.target == "mass" else "depth"
        reached = set(public_numbers(objects, {}))
        assert reached >= set(table.filter(set="train")[known_by]), "the search misses training rows"
        assert not reached & set(table.filter(set="test")[known_by]), "a sealed row is public"
    assert_same(base.printed_first.to_dict(), selection.to_dict(), "result")
    assert str(base.printed_first) == str(selection)


@invariant()
def pickled_route(base):
    """A pickled selection and its pickled models give what the live ones do."""
    selection = pickle.loads(pickle.dumps(base.printed_first))
    assert_same(base.printed_first.to_dict(), selection.to_dict(), "result")
    assert_same(base.printed_first.predictions().to_dict(), selection.predictions().to_dict(), "held-out rows")
    for rows, model in base.models.items():
        assert_same(model.columns(base.new), pickle.loads(pickle.dumps(model)).columns(base.new), rows)


def held_out_rows(base):
    return base.selection.predictions().followed_by(base.final.predictions()).to_polars()


@invariant()
def stored_route(base):
    """A study that is opened from its folder, and tested there, gives what the live one does."""
    shutil.copytree("sealed/the.study", "stored/the.study")
    stored = fw.open_study("stored/the.study")
    assert_same(base.untested, stored.to_dict(), "result before the test")
    assert str(stored) == base.printed
    assert_same(base.final.to_dict(), stored.test().to_dict(), "result")
    for rows, model in base.models.items():
        assert_same(model.columns(base.new), stored.fit(rows).columns(base.new), rows)
    lines = stored.predictions().to_dict()
    assert_same(held_out_rows(base).select(*lines).to_dict(as_series=False), lines, "held-out rows")


@invariant()
def command_route(base):
    """The commands write what the live study gives."""
    base.dataset("command", base.table)
    with chdir("command"):
        base.new.write_csv("new.csv")
        options = [*flags(base.options), "--cv", FOLDS, "--no-learning-curve", "--jobs", 1]
        result = json.loads(command("select", "table.csv", *options, "--study", "s", "--test", "--json"))
        assert_same(without(base.final.to_dict(), "command"), without(result, "command"), "result")
        for rows, model in base.models.items():
            command("predict", "s", "new.csv", "--rows", rows, "-o", f"{rows}.csv")
            columns = pl.DataFrame(model.columns(base.new)).fill_nan(None)
            written = pl.read_csv(f"{rows}.csv", schema_overrides=columns.schema).select(columns.columns)
            assert_same(columns.to_dict(as_series=False), written.to_dict(as_series=False), rows)
        command("held-out", "s", "--data", "table.csv", "-o", "held-out.csv")
        held_out_rows(base).write_csv("expected.csv")
        expected, written = (pl.read_csv(name) for name in ("expected.csv", "held-out.csv"))
        assert_same(expected.to_dict(as_series=False), written.to_dict(as_series=False), "held-out rows")


@invariant(has("groups", "time"))
def held_out_as_asked(base):
    """In every split and in the test, the held-out groups are new or the same, and the dates are later."""
    assert len(base.training) == base.study.rows["train"]
    splits = [(base.training[train], base.training[held_out]) for train, held_out in base.evaluation.folds]
    for training, held_out in [*splits, (base.training, base.tested)]:
        if "same_groups" in base.options:
            assert set(held_out["site"]) <= set(training["site"])
        elif "groups" in base.options:
            assert set(held_out["site"]).isdisjoint(training["site"])
        if "time" in base.options:
            assert training["date"].max() < held_out["date"].min()


@invariant(has("effort"))
def double_effort(base):
    """Twice the effort is predicted to give twice as much."""
    doubled = base.new.with_columns(pl.col("hours") * 2)
    for rows, model in base.models.items():
        assert_same(2 * model.predict(base.new), model.predict(doubled), rows, 1e-12)


@invariant()
def row_order(base):
    """A study knows its rows after shuffling, and on the same folds they get the same predictions."""
    table = base.table.sample(fraction=1, shuffle=True, seed=2)
    dataset = base.dataset("shuffled", table)
    shutil.copytree("sealed/the.study", "shuffled/the.study")
    order = table.filter(pl.col("plot").is_in(base.training["plot"].to_list()))["plot"]
    position = np.array([order.index_of(plot) for plot in base.training["plot"]])
    # A new draw of the folds would go by the rows' positions.
    folds = [(np.sort(position[train]), np.sort(position[held])) for train, held in base.evaluation.folds]
    evaluation = fw.Study(dataset, path="shuffled/the.study").evaluate(cv=folds, n_jobs=1)
    # So do the rows that each tree draws. Trees sway the blend, and which grids are widened.
    names = [
        name
        for name in base.evaluation.names
        if name in evaluation.names and not name.startswith(("lightgbm", "forest", "extra trees", "blend"))
    ]
    assert len(names) > 1
    ours, theirs = (
        {name: by_plot(source.predictions(name)) for name in names} for source in (base.evaluation, evaluation)
    )
    assert_same(ours, theirs, "held-out rows", ROUNDING)


def by_plot(predictions):
    return predictions.to_polars().drop("row").sort("plot", "split").to_dict(as_series=False)


def figures(selection, final, new, scale=1.0, datum=0.0):
    """What a user would act on, with the target put back in its first units."""
    result = final.to_dict()
    columns = selection.fit().columns(new)
    if not result["classes"]:
        columns |= {name: (columns[name] - datum) / scale for name in ("predicted", "low", "high") if name in columns}
    scores = {}
    for candidate in result["candidates"]:  # by position, since a penalty has the target's units
        scores.setdefault(candidate["model"], []).append(candidate["score"] / scale)
    return {
        "tested": final.predictions().to_dict()["plot"],
        "scores": scores,
        "chosen": result["selected"]["index"],
        "estimate": [result["estimate"][key] and result["estimate"][key] / scale for key in ("value", "low", "high")],
        "test": [result["test"][key] and result["test"][key] / scale for key in ("score", "low", "high", "baseline")],
        "findings": [finding["code"] for finding in result["findings"]],
        "new rows": columns,
    }


def assert_unchanged_by(base, name, *rewrites, layers=None, **target_units):
    """Run the case again with some columns rewritten, in its table and its new rows alike."""
    table, new = (
        rows.with_columns(rewrite for rewrite in rewrites if rewrite.meta.output_name() in rows.columns)
        for rows in (base.table, base.new)
    )
    study = fw.Study(base.dataset(name, table, layers), cv=FOLDS)
    selection = study.select(n_jobs=1, learning_curve=False)
    theirs = figures(selection, study.test(selection), new, **target_units)
    assert_same(figures(base.selection, base.final, base.new), theirs, name, ROUNDING)


@invariant()
def predictor_units(base):
    """Metres or feet, and Celsius or Fahrenheit."""
    layers = design.layers()
    layers |= {"depth": layers["depth"] * 3.28, "cover": layers["cover"] * 1.8 + 32}
    assert_unchanged_by(base, "feet", pl.col("depth") * 3.28, pl.col("cover") * 1.8 + 32, layers=layers)


@invariant(has("weights"))
def weight_units(base):
    assert_unchanged_by(base, "weights", pl.col("trust") * 370)


# Grids of penalties are round numbers, so only a power of ten gives a rate or a target the same candidates.
@invariant(has("effort"))
def effort_units(base):
    assert_unchanged_by(base, "effort", pl.col("hours") * 1000)


@invariant(has("groups"))
def group_names(base):
    """The new names sort in another order."""
    assert_unchanged_by(base, "names", pl.col("site").str.reverse() + " reef")


@invariant(lambda case: "number" in case.levels)
def target_scale(base):
    assert_unchanged_by(base, "scale", pl.col("mass") * 1000, scale=1000)


@invariant(lambda case: "number" in case.levels and "effort" not in case.options)
def target_datum(base):
    """Counts and rates have a true zero, and so no datum."""
    assert_unchanged_by(base, "datum", pl.col("mass") - 10, datum=-10)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_invariants_hold(case, tmp_path, save_raster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")
    base = Base(case, tmp_path, save_raster)
    problems, expected = [], []
    for name, (check, applies) in INVARIANTS.items():
        if not applies(case):
            continue
        known = [why for (marked, cases), why in KNOWN_FAULTS.items() if marked == name and fnmatch(case.name, cases)]
        import time; t0=time.process_time()
        try:
            check(base)
        except Exception as error:
            if known and isinstance(error, AssertionError):
                expected.append(f"{name}: {known[0]}")
            else:
                problems.append(f"{name} is broken. {''.join(format_exception(error, limit=-2 * (not isinstance(error, AssertionError))))}")
        else:
            if known:
                problems.append(f"{name} holds, so take this case out of KNOWN_FAULTS.")
        open("/tmp/scratch/invariants/times","a").write(f"{name} {time.process_time()-t0}\n")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
    if expected:
        pytest.xfail("; ".join(expected))
