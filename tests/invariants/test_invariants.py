"""What must hold for every question, kind of target and weighting, on the default list of models.

To join the suite, a feature adds a level to `FACTORS` in cases.py: the options that turn it on, named as
`Dataset` names them. Give `made_up_tables` any column that they name, and add to `REFUSED` any level that the
feature can't be used with. The cases are then chosen again, so that it meets every other level. A new
invariant is a function marked `@invariant`. A fault that is yet to be mended goes in `KNOWN_FAULTS`.
A way of stating models, such as formulas, adds to `stated_cases` instead.

The invariants that run a case again are shared out by the factor "rerun". With FOLDWISE_EVERY_RERUN=1, which
is worth doing once for a new feature, every case takes them all.
"""

import io
import json
import os
import pickle
import runpy
import shutil
from contextlib import chdir, redirect_stderr, redirect_stdout
from fnmatch import fnmatch
from functools import cached_property
from itertools import combinations, product
from math import isclose, prod
from pathlib import Path
from traceback import format_exception
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.cli import run

design = SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("cases.py"))))
CASES = [*design.covering_cases(), *design.stated_cases()]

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


def in_rerun(level):
    return lambda case: level in case.levels or "FOLDWISE_EVERY_RERUN" in os.environ


def has_datum(case):
    """Counts and rates have a true zero."""
    return "number" in case.levels and "effort" not in case.options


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


def up_to_date(model, table):
    """A forecast of the new rows starts from the table's last step, whichever rows its model learned from."""
    return model.with_observations(table) if model.training.question.horizon else model


class Base:
    """A case's own run, as a live study with a folder, which all of its invariants share."""

    def __init__(self, case, save_raster):
        self.options = case.options
        self.stated = case.models
        # A mixed model's optimiser stops within about 1e-4 of the maximum.
        self.rounding = 1e-3 if "mixed" in case.name else ROUNDING
        self.target = self.options["target"]
        self.has_polygons = "polygons" in case.levels
        self.file = "table.gpkg" if self.has_polygons else "table.csv"
        self.id = "cell" if self.has_polygons else "plot"
        self._save_raster = save_raster
        self.table, self.new = design.made_up_tables(case)
        self.study = fw.Study(self.dataset("live", self.table), cv=FOLDS, path="live/the.study")
        self.evaluation = self.study.evaluate(self.stated, n_jobs=1)
        self.selection = self.evaluation.select(learning_curve=False)
        self.untested = self.selection.to_dict()
        self.printed = str(self.selection)
        shutil.copytree("live/the.study", "sealed/the.study")
        self.final = self.study.test(self.selection)
        self.models = {rows: self.selection.fit(rows) for rows in ("training", "all")}

    def dataset(self, name, table, layers=None):
        """Write a table and any rasters to a folder of this name, and read them with the case's options."""
        Path(name, "layers").mkdir(parents=True)
        if self.has_polygons:
            design.polygons_of(table).to_file(f"{name}/{self.file}")
        else:
            table.write_csv(f"{name}/{self.file}")
        options = self.options
        if "rasters" in options:
            for layer, values in (layers or design.layers()).items():
                self._save_raster(f"{name}/layers/{layer}.tif", values)
            options = options | {"rasters": f"{name}/layers"}
        if "bias" in options:
            options = options | {"bias": self._save_raster(f"{name}/{options['bias']}", design.visits())}
        return fw.Dataset(f"{name}/{self.file}", **options)

    def columns(self, model):
        return up_to_date(model, self.table).columns(self.new)

    @cached_property
    def split(self):
        """What `split` writes: the table's rows, or their cells, and then any drawn background."""
        Path("split").mkdir()
        with chdir("live"):
            command("split", self.file, *flags(self.options), "--cv", FOLDS, "-o", "../split/sets.csv")
        return pl.read_csv("split/sets.csv")

    @cached_property
    def training(self):
        """The table's training rows, in the order that the folds count them."""
        return self.table.filter(pl.col("plot").is_in(self.split.filter(set="train")["plot"].to_list()))

    @cached_property
    def tested(self):
        rows = self.final.predictions().to_polars()["row"].unique(maintain_order=True)
        return self.table[rows.filter(rows < len(self.table))]  # drawn background follows the table

    def with_sets(self, table):
        """The table with a column `set` that marks this run's training and test rows."""
        sets = dict.fromkeys(self.training["plot"], "train") | dict.fromkeys(self.tested["plot"], "test")
        return table.with_columns(set=pl.col("plot").replace_strict(sets, default="left out"))

    @cached_property
    def rewritten(self):
        """A study without a folder, of the table with other values in every row that doesn't train."""
        rng = np.random.default_rng(1)
        table = self.with_sets(self.table)
        n = len(table)
        is_sealed = table["set"] != "train"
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
            if name in table.columns and not (name == "present" and "draw_background" in self.options)
        )
        layers = design.layers()
        if "rasters" in self.options:
            south, east = design.cells_of(table.filter(is_sealed))
            for cells in [(south, east - step) for step in range(1 + self.has_polygons)]:
                layers["depth"][cells], layers["soil"][cells] = wild["depth"][is_sealed.to_numpy()], 40
        study = fw.Study(self.dataset("rewritten", table, layers), cv=FOLDS, test_column="set")
        return SimpleNamespace(
            table=table, layers=layers, study=study, evaluation=study.evaluate(self.stated, n_jobs=1)
        )

    @cached_property
    def printed_first(self):
        """The selection from the rewritten table, printed before anything else was read."""
        selection = self.rewritten.evaluation.select(learning_curve=False)
        str(selection)
        return selection

    @cached_property
    def without_datum(self):
        """The figures of a run with 10 taken from the target, which leaves it on both sides of zero."""
        return figures_after(self, "datum", Rewrite([pl.col("mass") - 10], datum=-10))

    @cached_property
    def figures(self):
        return figures(self.selection, self.final, self.table, self.new, Rewrite([]))


@invariant(in_rerun("sealed"))
def sealed_rows(base):
    """Rewriting the sealed rows changes neither the result before the test nor the model."""
    selection = base.printed_first
    # The same rows are sealed by a column, since a new draw would be stratified by the new targets.
    about_the_draw = ("test_design", "test_caveats", "notes", "presences")  # which counts the whole table's
    assert_same(
        without(base.untested, *about_the_draw), without(selection.to_dict(), *about_the_draw), "result"
    )
    assert_same(base.columns(base.selection.fit()), base.columns(selection.fit()), "model")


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


def assert_sealed(base, objects, table, layers):
    if "rasters" in base.options:
        table = table.with_columns(depth=layers["depth"][design.cells_of(table)])
    # Counts and classes recur in the training rows, so a sealed row of those is known by its depth.
    known_by = "mass" if base.target == "mass" else "depth"
    reached = set(public_numbers(objects, {}))
    assert reached >= set(table.filter(set="train")[known_by]), "the search misses training rows"
    assert not reached & set(table.filter(set="test")[known_by]), "a sealed row is public"


@invariant(in_rerun("sealed"))
def reading_first(base):
    """A selection prints the same after its attributes have been read, none of which holds a sealed row."""
    rewritten = base.rewritten
    selection = rewritten.evaluation.select(learning_curve=False)
    selection.response("depth")
    objects = [rewritten.study, rewritten.evaluation, selection, selection.fit()]
    assert_sealed(base, [*objects, selection.predictions().to_dict()], rewritten.table, rewritten.layers)
    assert_same(base.printed_first.to_dict(), selection.to_dict(), "result")
    assert str(base.printed_first) == str(selection)


@invariant(in_rerun("sealed"))
def stored_seal(base):
    """Nothing public in a stored study holds a sealed row."""
    stored = fw.open_study("sealed/the.study")
    objects = [stored, stored.fit(), stored.predictions().to_dict(), stored.report_values()]
    assert_sealed(base, objects, base.with_sets(base.table), design.layers())


@invariant()
def pickled_models(base):
    """A pickled model gives what the live one does."""
    for rows, model in base.models.items():
        assert_same(base.columns(model), base.columns(pickle.loads(pickle.dumps(model))), rows)


@invariant(in_rerun("sealed"))
def pickled_selection(base):
    """A pickled selection gives what the live one does. Its study has no folder, whose lock won't pickle."""
    live = base.printed_first
    selection = pickle.loads(pickle.dumps(live))
    assert_same(live.to_dict(), selection.to_dict(), "result")
    assert_same(live.predictions().to_dict(), selection.predictions().to_dict(), "held-out rows")
    assert_same(base.columns(live.fit()), base.columns(selection.fit()), "model")


def held_out_rows(selection, final):
    return selection.predictions().followed_by(final.predictions()).to_dict()


@invariant()
def stored_route(base):
    """A study that is opened from its folder, and tested there, gives what the live one does."""
    shutil.copytree("sealed/the.study", "stored/the.study")
    stored = fw.open_study("stored/the.study")
    assert_same(base.untested, stored.to_dict(), "result before the test")
    assert str(stored) == base.printed
    assert_same(base.final.to_dict(), stored.test().to_dict(), "result")
    for rows, model in base.models.items():
        assert_same(base.columns(model), base.columns(stored.fit(rows)), rows)
    # A study keeps only the columns that have a role.
    live = without(held_out_rows(base.selection, base.final), *design.PREDICTORS)
    assert_same(live, stored.predictions().to_dict(), "held-out rows")


@invariant()
def area_and_novelty(base):
    """The routes compare both columns, and a wild depth shows in them wherever the model reads it."""
    for model in base.models.values():
        columns = base.columns(model)
        assert {"outside_area", "novelty"} <= columns.keys()
        if "depth" in model.features:
            assert columns["outside_area"][-1] and columns["novelty"][-1] > 1


@invariant(in_rerun("commands"))
def command_route(base):
    """The commands write what the live study gives."""
    base.dataset("command", base.table)
    with chdir("command"):
        base.new.write_csv("new.csv")
        observed = ["--observed", base.file] if "horizon" in base.options else []
        options = [*flags(base.options), "--cv", FOLDS, "--no-learning-curve", "--jobs", 1]
        options += [f"--model={model}" for model in base.stated or ()]
        result = json.loads(command("select", base.file, *options, "--study", "s", "--test", "--json"))
        assert_same(without(base.final.to_dict(), "command"), without(result, "command"), "result")
        for rows, model in base.models.items():
            command("predict", "s", "new.csv", "--rows", rows, *observed, "-o", f"{rows}.csv")
            columns = pl.DataFrame(base.columns(model)).fill_nan(None)
            written = pl.read_csv(f"{rows}.csv", schema_overrides=columns.schema).select(columns.columns)
            assert_same(columns.to_dict(as_series=False), written.to_dict(as_series=False), rows)
        lines = held_out_rows(base.selection, base.final)
        if "rasters" in base.options:  # such a study can't add its table's columns
            command("held-out", "s", "-o", "held-out.csv")
            lines = without(lines, *design.PREDICTORS)
        else:
            command("held-out", "s", "--data", "table.csv", "-o", "held-out.csv")
        pl.DataFrame(lines).write_csv("expected.csv")
        expected, written = (
            pl.read_csv(name, infer_schema_length=None) for name in ("expected.csv", "held-out.csv")
        )
        assert_same(expected.to_dict(as_series=False), written.to_dict(as_series=False), "held-out rows")


@invariant(in_rerun("commands"))
def scoring_new_rows(base):
    rasters = "live/layers" if "rasters" in base.options else None
    stored = fw.open_study("live/the.study")
    tested = design.polygons_of(base.tested) if base.has_polygons else base.tested
    with pytest.raises(fw.InputError, match="in the study already"):
        stored.score(f"live/{base.file}" if base.has_polygons else base.table, rasters=rasters)
    with pytest.raises(fw.SealError):
        fw.open_study("sealed/the.study").score(tested, rasters=rasters)
    new = base.new[:-2].with_columns(base.table[base.target].shuffle(seed=0)[: len(base.new) - 2])
    if "horizon" in base.options:  # later steps are also scored from later origins
        new = new.filter(date=new["date"].min())
    metrics, predicted = stored.score(new).metrics, base.models["all"].predict(new)
    observed, weights = new[base.target].to_numpy(), new["trust"] if "weights" in base.options else None
    if "mae" in metrics:
        assert metrics["mae"] == pytest.approx(np.average(np.abs(observed - predicted), weights=weights))
    elif "error" in metrics:
        assert metrics["error"] == pytest.approx(np.average(observed != predicted, weights=weights))
    else:
        assert metrics["recall"] == pytest.approx(
            np.average(predicted, weights=observed if weights is None else observed * weights.to_numpy())
        )


@invariant(has("rasters"))
def areas_of_a_map(base):
    """A stored study knows the live model's maps, whose areas add up. Only points earn an interval."""
    stored = fw.open_study("live/the.study")
    at = {"hours": 2} if "effort" in base.options else None
    is_sample = not base.has_polygons and "presence_background" not in base.options
    for rows, model in base.models.items():
        model.predict_raster("live/layers", f"{rows}.tif", at=at, n_jobs=1)
        lines = stored.areas(f"{rows}.tif", n_jobs=1).to_polars()
        assert lines["low"].is_not_null().all() == is_sample, lines["reason"][0]
        if is_sample:
            assert lines["estimate"].is_between(lines["low"], lines["high"]).all()
        if "presence_background" not in base.options:
            assert lines["km2"].sum() == pytest.approx((design.CELLS * design.CELL / 1000) ** 2, rel=1e-3)
    with pytest.raises(fw.InputError, match="another model"):
        fw.open_study("sealed/the.study").areas("all.tif")


@invariant(has("groups", "time"))
def held_out_as_asked(base):
    """In every split and in the test, the held-out groups are new or the same, and the dates are later."""
    assert len(base.training) == base.study.rows["train"]
    rows = base.training[base.evaluation.held_out.data.table_rows]
    splits = [(rows[train], rows[held_out]) for train, held_out in base.evaluation.folds]
    for training, held_out in [*splits, (base.training, base.tested)]:
        if has("same_groups", "horizon")(base):
            assert set(held_out["site"]) <= set(training["site"])
        elif "groups" in base.options:
            assert set(held_out["site"]).isdisjoint(training["site"])
        if "time" in base.options:
            assert training["date"].max() < held_out["date"].min()


@invariant(lambda case: "polygons" in case.levels)
def polygons_whole(base):
    """Both cells of a polygon are in one set and one fold."""
    by_plot = base.split.group_by("plot").agg(pl.len(), places=pl.struct("set", "fold").n_unique())
    assert by_plot["len", "places"].rows() == [(2, 1)] * len(base.table)


@invariant(has("effort"))
def double_effort(base):
    """Twice the effort is predicted to give twice as much."""
    doubled = base.new.with_columns(pl.col("hours") * 2)
    for rows, model in base.models.items():
        model = up_to_date(model, base.table)
        assert_same(2 * model.predict(base.new), model.predict(doubled), rows, 1e-12)


@invariant(in_rerun("rewrites"))
def shuffled_seal(base):
    """A study keeps its test rows when the table is shuffled."""
    table = base.table.sample(fraction=1, shuffle=True, seed=2)
    dataset = base.dataset("reopened", table)
    shutil.copytree("sealed/the.study", "reopened/the.study")
    study = fw.Study(dataset, path="reopened/the.study")
    final = study.test(study.select(["baseline"], n_jobs=1, learning_curve=False))
    assert sorted(final.predictions().to_dict()["plot"]) == sorted(base.final.predictions().to_dict()["plot"])
    assert study.rows == base.study.rows


@invariant(lambda case: in_rerun("rewrites")(case) and case.stated != "forward")
def order_of_rows_and_groups(base):
    """Shuffled rows, in groups whose names sort differently, get the same held-out predictions.

    Random draws go by position, so the test rows and folds are held fixed. Trees draw rows and categories
    too, so they are left out, with the blend and any widening of a grid, which they sway. So is forward
    selection, whose inner folds are drawn.
    """
    table = base.with_sets(base.table).sample(fraction=1, shuffle=True, seed=2)
    if "groups" in base.options:
        table = table.with_columns(pl.col("site").str.reverse() + " reef")
    dataset, training = base.dataset("shuffled", table), base.split.filter(set="train")[base.id].to_list()
    order = [row for row in dataset.ids if row in training]
    position = np.array([order.index(row) for row in training])
    folds = FOLDS  # a forecast's go by time alone
    if "horizon" not in base.options:
        folds = [(np.sort(position[train]), np.sort(position[held])) for train, held in base.evaluation.folds]
    study = fw.Study(dataset, test_column="set")
    evaluation = study.evaluate(base.stated, cv=folds, n_jobs=1)
    names = [
        name
        for name in base.evaluation.names
        if name in evaluation.names and not name.startswith(("lightgbm", "forest", "extra trees", "blend"))
    ]
    assert len(names) > 1
    ours = {name: by_plot(base.evaluation.predictions(name)) for name in names}
    theirs = {name: by_plot(evaluation.predictions(name)) for name in names}
    assert_same(ours, theirs, "held-out rows", base.rounding)


def by_plot(predictions):
    lines = predictions.to_polars().drop("row", "site", "set", strict=False)
    return lines.sort("plot", "split", pl.selectors.matches("^(cell|lead)$")).to_dict(as_series=False)


class Rewrite(NamedTuple):
    """New values for some columns or layers, and what they do to the target."""

    columns: list[pl.Expr]
    scale: float = 1.0
    datum: float = 0.0

    def applied_to(self, table):
        return table.with_columns(column for column in self.columns if column.meta.output_name() in table)


def figures(selection, final, table, new, rewrite):
    """What a user would act on, with the target put back in its first units."""

    def rescaled(part, *keys):
        return [part[key] and part[key] / rewrite.scale for key in keys]

    result = final.to_dict()
    columns = up_to_date(selection.fit(), table).columns(new)
    if not result["classes"]:
        for name in columns.keys() & {"predicted", "low", "high"}:
            columns[name] = (columns[name] - rewrite.datum) / rewrite.scale
    scores = {}
    for candidate in result["candidates"]:  # by position, since a penalty may have the target's units
        scores.setdefault(candidate["model"], []).extend(rescaled(candidate, "score"))
    return {
        "tested": final.predictions().to_dict()["plot"],
        "scores": scores,
        "chosen": result["selected"]["index"],
        "estimate": rescaled(result["estimate"], "value", "low", "high"),
        "test": rescaled(result["test"], "score", "low", "high", "baseline"),
        "findings": [finding["code"] for finding in result["findings"]],
        "new rows": without(columns, "low", "high"),
        "intervals": [columns.get("low"), columns.get("high")],
    }


def figures_after(base, name, rewrite):
    """Run the case again, with its table, its layers and its new rows rewritten alike."""
    cells = rewrite.applied_to(pl.DataFrame({key: layer.ravel() for key, layer in design.layers().items()}))
    layers = {layer.name: layer.to_numpy().reshape(design.CELLS, -1) for layer in cells}
    study = fw.Study(base.dataset(name, rewrite.applied_to(base.table), layers), cv=FOLDS)
    selection = study.select(base.stated, n_jobs=1, learning_curve=False)
    return figures(
        selection, study.test(selection), *map(rewrite.applied_to, (base.table, base.new)), rewrite
    )


@invariant(in_rerun("rewrites"))
def units_and_names(base):
    """The units of the predictors, weights, effort and target, and the groups' names, change nothing."""
    # MaxEnt, as published, penalises the squares of uncentred predictors, so their zeros matter to it.
    shift = 0 if "presence_background" in base.options else 32
    # Penalties are tried at round numbers, so only a power of ten gives a rate or target the same candidates.
    rewrites = {
        "depth": Rewrite([pl.col("depth") * 3.28, pl.col("cover") * 1.8 + shift]),
        "trust": Rewrite([pl.col("trust") * 370]),
        "hours": Rewrite([pl.col("hours") * 100]),
        "mass": Rewrite([pl.col("mass") * 1000], scale=1000),
        "site": Rewrite([pl.lit("Île ").alias("site") + pl.col("site")]),  # they still sort alike
    }
    rewrites = {
        name: rewrite for name, rewrite in rewrites.items() if name in (*base.new.columns, base.target)
    }
    together = Rewrite(
        [column for rewrite in rewrites.values() for column in rewrite.columns],
        scale=prod(rewrite.scale for rewrite in rewrites.values()),
    )
    rerun = figures_after(base, "units", together)
    if any(differences(base.figures, rerun, base.rounding)):  # only then is each worth a run of its own
        for name, rewrite in rewrites.items():
            assert_same(base.figures, figures_after(base, name, rewrite), f"rewriting {name}", base.rounding)
    assert_same(base.figures, rerun, "all rewrites together", base.rounding)


@invariant(has_datum)
def datum(base):
    """Adding a constant to the target adds it to the predictions, and changes no score."""
    assert_same(
        without(base.figures, "intervals"), without(base.without_datum, "intervals"), "figures", base.rounding
    )


@invariant(has_datum)
def datum_of_intervals(base):
    """Adding a constant to the target adds it to both ends of each prediction's interval."""
    assert_same(base.figures["intervals"], base.without_datum["intervals"], "intervals", base.rounding)


def known_fault(name, case):
    reasons = (
        why for (marked, cases), why in KNOWN_FAULTS.items() if marked == name and fnmatch(case.name, cases)
    )
    return next(reasons, None)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_invariants_hold(case, tmp_path, save_raster, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")
    base = Base(case, save_raster)
    problems = []
    expected = []
    for name, (check, applies) in INVARIANTS.items():
        if not applies(case):
            continue
        fault = known_fault(name, case)
        try:
            check(base)
        except Exception as error:
            if fault and isinstance(error, AssertionError):
                expected.append(f"{name}: {fault}")
            else:
                problems.append(f"{name} is broken. {''.join(format_exception(error))}")
        else:
            if fault:
                problems.append(f"{name} holds, so take this case out of KNOWN_FAULTS.")
    if problems:
        pytest.fail("\n".join(problems), pytrace=False)
    if expected:
        pytest.xfail("; ".join(expected))


@pytest.mark.slow
@pytest.mark.parametrize("levels", ["map number weights rewrites", "rasters counts both sealed"])
def test_the_invariants_hold_with_the_kriging_of_large_tables(levels, tmp_path, save_raster, monkeypatch):
    monkeypatch.setattr("foldwise.models.builtin.kriging.is_small", lambda data: False)
    test_the_invariants_hold(design.Case(tuple(levels.split())), tmp_path, save_raster, monkeypatch)
    assert fw.open_study("live/the.study").to_dict()["models"]["kriging"]["estimator"] == "localkriging"


def test_every_pair_of_levels_meets_unless_it_is_refused():
    levels = [level for factor in design.FACTORS.values() for level in factor]
    assert len(set(levels)) == len(levels), "two factors have a level of the same name"
    for factors in combinations(design.FACTORS.values(), 2):
        for pair in product(*factors):
            meets = any(set(pair) <= set(case.levels) for case in CASES)
            assert meets == (pair not in design.REFUSED), pair


@pytest.mark.parametrize("pair", sorted(design.REFUSED), ids="-".join)
def test_a_pair_that_is_left_out_is_refused(pair, save_raster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for layer, values in design.layers().items():
        save_raster(f"layers/{layer}.tif", values)
    save_raster("visits.tif", design.visits())
    case = next(case for case in map(design.Case, product(*design.FACTORS.values())) if pair in case.pairs)
    table, _ = design.made_up_tables(case)
    with pytest.raises(fw.InputError):
        fw.evaluate(fw.Dataset(table, **case.options), n_jobs=1)


def test_every_invariant_and_known_fault_has_a_case():
    checked = [(name, case) for name, (_, applies) in INVARIANTS.items() for case in CASES if applies(case)]
    assert {name for name, _ in checked} == INVARIANTS.keys()
    for marked, cases in KNOWN_FAULTS:
        assert any(name == marked and fnmatch(case.name, cases) for name, case in checked), (marked, cases)
