"""Doing as a refusal says gets the run through, in Python and on the command line."""

import ast
import re
import shlex
import shutil
import sys
from dataclasses import dataclass, field, fields
from pathlib import Path

import geopandas
import numpy as np
import openpyxl
import polars as pl
import pytest
from scipy.io import netcdf_file
from sklearn.linear_model import LinearRegression

import foldwise as fw
from foldwise.cli import run
from foldwise.core.errors import FoldwiseError
from foldwise.tables import ReadOptions, Roles
from foldwise.workflow import diagnostics

ROWS = np.arange(40)
A, B, NOISE = np.random.default_rng(0).uniform(1, 9, (3, 40)).round(2)
RATING, LABELS = ROWS % 3 + 1, ["kelp", "bare"] * 20
PLACES = {"e": A, "n": B}
SEALED = ["train"] * 30 + ["test"] * 10


def frame(**columns):
    return pl.DataFrame({"a": A, "b": B, "y": (A + NOISE).round(2)} | columns)


def text(**columns):
    return frame(**columns).write_csv()


def with_cell(cell, others=A):
    return [cell, *map(str, others[1:])]


def hidden_sheet(path):
    book = openpyxl.Workbook()
    book.active.title = "plots"
    for row in [frame().columns, *frame().rows()]:
        book.active.append(row)
    book.create_chartsheet("chart").add_chart(openpyxl.chart.BarChart())
    book.active.sheet_state = "hidden"
    book.save(path)


@dataclass
class Case:
    """Options that the message gives a value are followed as written. `then` holds the other remedies."""

    says: str
    table: object = text()
    options: dict = field(default_factory=dict)
    then: list = field(default_factory=list)  # None leaves an option out, and "table" is an edited table
    earlier: tuple | None = None  # the table and options of an earlier run on the same study
    only: str | None = None
    also: dict = field(default_factory=dict)  # what the message asks for beside each option


def sealed(says, table, options, earlier):
    return Case(says, table, options, [{"study": "new"}], earlier)


ID, NUMBERED, RENUMBERED = {"id": "tag"}, text(tag=ROWS), text(tag=np.roll(ROWS, 7))
TIMES, WITH_TIME = {"time": "t"}, {"model": ["linear:with=time"]}
SAME = {"groups": "g", "same_groups": True}
XY = {"coords": ["e", "n"]}
CASES = [
    # Files
    Case("There is no encoding", options={"encoding": "klingon"}),
    Case(
        "save it as UTF-8",
        text(c=["Łeba", "Ełk"] * 20).encode("cp1250"),
        {"encoding": "utf-8"},
        [{"encoding": "cp1250"}],
    ),
    Case(
        "spaces don't show",
        "plant kind:y\n"
        + "".join(f"{['sea kelp', 'sea grass', 'moss'][at % 3]}:{y}\n" for at, y in enumerate(A)),
        then=[{"separator": ":"}],
    ),
    Case(
        "has more cells than",
        "Plots\n" + text(),
        {"header": 1},
        [{"header": 2}, {"header": 2, "separator": ","}],
    ),
    Case("holds no column names", options={"header": 99}, then=[{"header": 1}]),
    Case(
        "No row names the columns", text().replace("a,b,y", "400,410,420"), {"target": "420"}, [{"header": 1}]
    ),
    Case("is not a workbook", options={"sheet": "x"}, then=[{"sheet": None}]),
    Case("shows no sheet", hidden_sheet, then=[{"sheet": "plots"}]),
    Case("must be one character", options={"separator": "commas"}, then=[{"separator": ","}]),
    Case("must be a row number", options={"header": -1}, then=[{"header": 1}]),
    Case("must be a year", options={"first_year": 50}, then=[{"first_year": 1950}]),
    Case("must be '.' or", options={"decimal": ";"}, then=[{"decimal": "."}]),
    Case("must be 'dmy' or", options={"date_order": "iso"}, then=[{"date_order": "ymd"}]),
    # Cells
    Case(
        "doesn't say whether it is",
        text(e=[f"65°{at}'" for at in ROWS], n=[f"4°{at}'" for at in ROWS[::-1]]),
        XY | {"crs": "lonlat"},
    ),
    Case("which is not a number", text(a=with_cell("too deep"))),
    Case("which is not a number", text(a=with_cell("-it's"))),
    Case("which is not a number in", text(a=with_cell("3 cm", [f"{a} mm" for a in A]))),
    Case("which is not a number", text(w=with_cell("lost")), {"weights": "w"}),
    Case("which is not a number", text(y=with_cell("lost")), {"task": "regression"}),
    Case("which is not a number", text(e=with_cell("lost"), n=B), XY | {"crs": "planar"}),
    Case("not a date or a number", text(t=with_cell("spring", 1980 + ROWS)), TIMES),
    Case("not a date like", text(t=with_cell("2020-02-31", [f"{1980 + at}-01-01" for at in ROWS])), TIMES),
    Case(
        "not a date like",
        text(t=with_cell("01/13/1980", [f"01/02/{1980 + at}" for at in ROWS])),
        TIMES | {"date_order": "dmy"},
        [{"date_order": "mdy"}],
    ),
    Case("the day or the month first", text(t=[f"01/02/{1980 + at}" for at in ROWS]), TIMES),
    Case(
        "the day or the year first", text(t=[f"21.{4 + at // 20:02}.{at % 20 + 5:02}" for at in ROWS]), TIMES
    ),
    Case("the day or the year first", text(t=[f"{13 + at // 12}-{at % 12 + 1:02}-01" for at in ROWS]), TIMES),
    Case(
        "the day or the year first",
        text(t=[f"21-{['Apr', 'May'][at // 20]}-{at % 20 + 1:02}" for at in ROWS]),
        TIMES,
    ),
    Case(
        "the day or the month first", text(t=[f"01{at % 12 + 1:02}{2013 + at // 12}" for at in ROWS]), TIMES
    ),
    Case("a day that needs its year", text(t=[f"Jun-{at // 2 + 1:02}" for at in ROWS]), TIMES),
    Case("as its heading says", text(**{"depth (mm)": with_cell("4cm")})),
    Case("which could have the year", text(t=[f"15-Jun-{10 + 2 * at}" for at in ROWS]), TIMES),
    Case(
        "a decimal or a thousands mark",
        pl.DataFrame({"a": [f"1,{100 + at}" for at in ROWS], "y": ROWS**2}).write_csv(),
    ),
    Case("an infinite value", text(a=with_cell("-inf"))),
    Case("may be a code", text(a=with_cell("-999"))),
    Case("not single values", frame(c=[[1, 2]] * 40).write_parquet),
    Case(
        "depends on how the test rows",
        text(g=["-", *map(str, ROWS[1:30] % 6), *["007"] * 10], set=SEALED),
        {"groups": "g", "test_column": "set"},
        [{"missing": "-"}, {"literal": "-"}],
    ),
    # Roles
    Case("A model has one target", options={"target": "y,b"}),
    Case("takes two columns", text(**PLACES), {"coords": ["e"], "crs": "planar"}, [XY]),
    Case("describes coordinates; name", text(**PLACES), {"crs": "planar"}, [XY, {"crs": None}]),
    Case("could be degrees or distances", text(**PLACES), XY),
    Case("no longitude and latitude", text(e=A * 100, n=B * 100), XY | {"crs": "lonlat"}),
    Case("'planar' or an EPSG code, not", text(**PLACES), XY | {"crs": "utm"}, [{"crs": "32633"}]),
    Case("There is no EPSG code", text(**PLACES), XY | {"crs": "99"}),
    Case("needs the geo extra; ", text(**PLACES), XY | {"crs": "4269"}),
    Case("write time, coords, groups", text(t=ROWS), TIMES | {"model": ["linear:with=date"]}, [WITH_TIME]),
    Case("has no such column", text(t=ROWS), WITH_TIME, [TIMES]),
    Case(
        "has no predictors; name",
        frame(t=ROWS).select("t", "y").write_csv(),
        TIMES | {"model": ["linear"]},
        [WITH_TIME],
    ),
    Case(
        "a lognormal loss needs",
        text(y=(A - 2).clip(0)),
        {"model": ["gam:loss=lognormal"]},
        [{"model": ["gam:loss=poisson"]}],
    ),
    Case("has no id", text(tag=with_cell("", ROWS)), ID, [{"id": None}]),
    Case("share the id", text(tag=ROWS // 2), ID, also={"id": None}),
    Case(
        "No predictor is left",
        pl.DataFrame({"plot_id": ROWS, "y": A}).write_csv(),
        then=[{"features": ["plot_id"]}],
    ),
    Case(
        "merge rare ones, or name",
        pl.DataFrame(
            {"kind": [f"k{at // 4}" for at in range(8400)], "a": np.tile(A, 210), "y": np.tile(B, 210)}
        ).write_csv(),
        {"test_size": 0},
        [{"drop": ["kind"]}, {"groups": "kind"}],
    ),
    # The task
    Case("must be 'classification' or", options={"task": "amounts"}, then=[{"task": "regression"}]),
    Case("holds labels, so it needs", text(y=LABELS), {"task": "regression"}),
    Case("has no positive class", options={"task": "regression", "positive": "1"}, then=[{"positive": None}]),
    Case("needs two classes, and", text(y=RATING), {"positive": "1"}, [{"positive": None}]),
    Case(
        "for amounts, set",
        pl.DataFrame({"a": np.tile(A, 6), "y": np.arange(240)}).write_csv(),
        {"task": "classification"},
    ),
    Case("which is the task for", text(y=RATING), {"metric": "rmse"}, [{"metric": "error"}]),
    Case("which is the task for", text(count=RATING), {"target": "count", "metric": "error"}),
    Case("which is the task for", text(y=LABELS), {"metric": "rmse"}, [{"metric": "error"}]),
    Case("model is for", text(y=RATING), {"model": ["linear"]}, [{"model": ["logistic"]}]),
    Case("model is for", options={"model": ["logistic"]}, then=[{"model": ["ridge"]}]),
    Case(
        "use 'logistic:l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000'",
        text(y=LABELS),
        {"model": ["lasso"]},
        [{"model": ["logistic:l1_ratio=1,solver=saga,tol=0.0001,max_iter=5000"]}],
    ),
    Case("use another model", text(y=RATING), {"model": [LinearRegression()]}, only="python"),
    Case(
        "write 0 or absent",
        text(y=["1", "NA"] * 20),
        then=[{"table": text(y=["1", each] * 20)} for each in ("0", "absent")],
    ),
    # Models, metrics and folds
    Case("each its own --model", options={"model": ["linear,knn"]}, then=[{"model": ["linear", "knn"]}]),
    Case(
        "write scale=false to",
        options={"model": ["linear:scale=maybe"]},
        then=[{"model": ["linear:scale=false"]}],
    ),
    Case(
        "as in knn:k=1..50",
        pl.concat([frame()] * 4).write_csv(),
        options={"model": ["knn:5"]},
        then=[{"model": ["knn:k=1..50"]}],
    ),
    Case(
        "use transform=log1p",
        text(y=with_cell("0")),
        {"model": ["linear:transform=log"], "test_size": 0},
        [{"model": ["linear:transform=log1p"]}],
    ),
    Case("as in cost:fp=1,fn=5", text(y=LABELS), {"metric": "cost:5"}, [{"metric": "cost:fp=1,fn=5"}]),
    Case(
        "own_metric(function, better='lower')",
        options={"metric": np.ptp},
        then=[{"metric": fw.own_metric(lambda y, p: np.ptp(y - p), better="lower")}],
        only="python",
    ),
    Case("each option as name=value", options={"cv": "kfold:k=3,2"}, then=[{"cv": "kfold:k=3,repeats=2"}]),
    Case("too many to list", options={"cv": "lpo:p=12"}, then=[{"cv": "lpo:p=12,sample=1000"}]),
    Case("Leaving groups out needs", text(g=ROWS // 8), {"cv": "logo"}, [{"groups": "g"}]),
    Case("Splitting by time needs", text(t=1980 + ROWS), {"cv": "forward"}, [TIMES]),
    Case(
        "gather no neighbours",
        text(**PLACES),
        XY | {"crs": "planar", "cv": "blocks:size=0.001"},
        [{"cv": "blocks"}, lambda message: {"cv": "blocks:" + re.search(r"size=[^,]+", message)[0]}],
    ),
    Case(
        "units are not known",
        text(e=A * 1000, n=B * 1000),
        XY | {"cv": "blocks:size=2km"},
        [{"crs": "32633"}, {"cv": "blocks:size=2000"}],
    ),
    Case(
        "no folds can imitate it",
        text(**PLACES),
        XY | {"crs": "planar", "domain": "far.csv", "cv": None},
        [{"domain": None, "cv": "clusters"}],
    ),
    # The test set
    Case(
        "in the test column",
        text(set=["old"] * 30 + ["new"] * 10),
        {"test_column": "set"},
        [{"test_value": "new"}],
    ),
    Case(
        "give that with --test-data",
        options={"test_target": "z"},
        then=[{"test_data": "other.csv", "test_target": "z"}],
        only="command",
    ),
    Case("name its target with", options={"test_data": "other.csv"}, then=[{"test_target": "z"}]),
    Case("not a number or a known unit", options={"test_data": "words.csv"}),
    Case(
        "a second look",
        text(),
        {"model": ["linear"], "test": True},
        [{"reopen": True}],
        (text(), {"test": True}),
    ),
    # The same groups
    Case("needs their column", text(g=ROWS // 8), {"same_groups": True}, [{"groups": "g"}]),
    Case("Every group has only one row", text(g=ROWS), SAME, [{"same_groups": None}]),
    Case(
        "holds out only groups that training lacks",
        text(g=ROWS // 8),
        SAME | {"cv": "logo"},
        [{"same_groups": None}, {"cv": "kfold:k=2"}],
    ),
    Case("to ask about these same ones", text(g=ROWS // 20), {"groups": "g"}, [SAME, {"test_size": 0}]),
    Case(
        "says nothing about new ones",
        text(g=ROWS // 8),
        {"groups": "g", "model": ["ridge:with=groups"]},
        [SAME],
    ),
    Case(
        "test rows are whole groups",
        text(g=ROWS // 8),
        SAME,
        [{"same_groups": None}, {"study": "new"}],
        (text(g=ROWS // 8), {"groups": "g"}),
    ),
    Case(
        "were drawn within groups",
        text(g=ROWS // 8),
        {"groups": "g"},
        [SAME, {"study": "new"}],
        (text(g=ROWS // 8), SAME),
    ),
    # Effort
    Case("An effort is for counts or amounts", text(y=ROWS % 2), {"effort": "b"}, [{"effort": None}]),
    sealed("This study is about", text(), {"target": "b"}, (text(), {})),
    sealed("was declared or changed", text(g=ROWS // 8), {"groups": "g"}, (text(g=ROWS // 8), {})),
    sealed("give that table again", text(), {}, (text(), {"test_data": "other.csv", "test_target": "z"})),
    sealed(
        "None of this study's test rows",
        frame(tag=ROWS).head(30).write_csv(),
        ID,
        (text(tag=ROWS, set=SEALED), ID | {"test_column": "set"}),
    ),
    sealed("now belong to other rows", RENUMBERED, ID, (NUMBERED, ID)),
    sealed(
        "have gone while the columns changed",
        frame(tag=[*ROWS[:39], 99], a=B**2 % 3, b=A**2 % 3, y=LABELS)
        .vstack(frame(tag=ROWS + 100, y=LABELS))
        .write_csv(),
        ID,
        (text(tag=ROWS, y=LABELS, set=SEALED), ID | {"test_column": "set"}),
    ),
    sealed("usable rows and this study", frame().head(35).write_csv(), {}, (text(), {})),
    sealed("Since this study sealed", frame().reverse().write_csv(), {}, (text(), {})),
    sealed("marks other rows", text(set=SEALED), {"test_column": "set"}, (text(set=SEALED), {})),
    sealed("kept no test set", text(), {"test_size": 0.2}, (text(), {"test_size": 0})),
]

VALUED = re.compile(r"(\w+)=('[^']*'|\"[^\"]*\"|\d+) \((--.*?)\)(?=[,.;]| or| in )")
DATASET = {each.name for each in (*fields(Roles), *fields(ReadOptions))} | {"same_groups"}
DEFAULTS = {"target": "y", "model": ["baseline"], "cv": "kfold:k=2", "study": "study"}


def in_python(options):
    def given(*names):
        return {name: options[name] for name in names if name in options}

    dataset = fw.Dataset("table", **given(*DATASET))
    how = given("test_size", "test_column", "test_value", "domain")
    if "test_data" in options:
        how["test_data"] = dataset.read_test_table(options["test_data"], options.get("test_target"))
    study = fw.Study(dataset, path=options["study"], **how)
    selection = study.evaluate(options["model"], **given("cv")).select(**given("metric"))
    if "test" in options:
        study.test(selection, **given("reopen"))


def arguments(options):
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if name == "model":
            yield from (f"{flag}={each}" for each in value)
        else:
            yield flag if value is True else f"{flag}={','.join(value) if isinstance(value, list) else value}"


@pytest.fixture
def attempt(foldwise, monkeypatch):
    """Runs a selection, and returns the refusal if there is one."""
    monkeypatch.setattr("foldwise.workflow.reporting.write_report", lambda *_: None)  # plots are slow
    Path("other.csv").write_text(text(a=A + 0.123, y=B + A).replace(",y", ",z"))
    Path("words.csv").write_text(text(a=A + 0.123, y=B + A).replace(",y\n", ",y\ndry,,\n"))
    Path("far.csv").write_text(pl.DataFrame({"e": A + 9000, "n": B}).write_csv())

    def attempt(route, table, options, typed=""):
        options = {name: value for name, value in (DEFAULTS | options).items() if value is not None}
        table = options.pop("table", table)
        if callable(table):
            table("table")
        else:
            Path("table").write_bytes(table.encode() if isinstance(table, str) else table)
        if route == "command":
            ending = foldwise("select table --json --jobs 1", *arguments(options), *shlex.split(typed))
            return ending.err if ending.code else None
        try:
            return in_python(options)
        except FoldwiseError as error:
            return str(error)

    return attempt


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "route"),
    [(case, route) for case in CASES for route in ("python", "command") if case.only in (None, route)],
    ids=lambda each: getattr(each, "says", each),
)
def test_the_remedy_works(attempt, monkeypatch, case, route):
    if "geo extra" in case.says:
        monkeypatch.setitem(sys.modules, "pyproj", None)
    if case.earlier:
        assert attempt(route, *case.earlier) is None
    message = attempt(route, case.table, case.options)
    assert case.says in (message or "")
    then = [each(message) if callable(each) else each for each in case.then]
    remedies = [(each, "") for each in then]
    for name, value, typed in VALUED.findall(message):
        remedies.append(({name: ast.literal_eval(value)}, "") if route == "python" else ({name: None}, typed))
    followed = {name for remedy, _ in remedies for name in remedy}
    assert remedies and {flag.replace("-", "_") for flag in re.findall(r"--([a-z-]+)", message)} <= followed
    for at, (remedy, typed) in enumerate(remedies):
        fresh = {} if case.earlier else {"study": f"study{at}"}
        assert attempt(route, case.table, case.options | case.also | fresh | remedy, typed) is None, (
            remedy,
            typed,
        )


def saved(path):
    study = fw.Study(fw.Dataset(frame(), "y"), path=path)
    study.save(study.evaluate("baseline").select())


def stating(model):
    return fw.evaluate(fw.Dataset(frame(), "y"), model, cv=2)


def read_with_target(target):
    return fw.Dataset(frame(), target).read_as(fw.Dataset(frame(), "y").training().schema)


def variogram(lonlat):
    return diagnostics.variogram(fw.Dataset(frame(**PLACES), "y", crs="planar", **XY), lonlat=lonlat)


def fit_with_a_sealed_zero(rows):
    table = frame(y=[*A[:-1], 0.0], set=SEALED)
    study = fw.Study(fw.Dataset(table, "y"), test_column="set")
    selection = study.evaluate("linear:transform=log").select()
    study.test(selection)
    selection.fit(rows=rows)


def held_out_of_format_1(select_again):
    study = shutil.copytree(Path(__file__).parents[1] / "store/format-1", f"copy-{select_again}") + "/study"
    if select_again:
        roles = "--target status --id plot --groups site --model logistic:C=3 --replace"
        assert run(f"select {study}/../plots.csv --study {study} {roles}".split()) == 0
    fw.open_study(study).predictions()


# What the refusal says, a call, the argument that it refuses, and the one that it asks for.
SERIES = frame(t=1980 + ROWS)
TWICE = pl.concat(SERIES.with_columns(g=pl.lit(name), site=pl.lit("north")) for name in ("x", "z"))


def forecaster(table=SERIES, models="persistence", cv=None, **roles):
    data = fw.Dataset(table, **{"target": "y", "time": "t", "horizon": 2} | roles)
    return fw.evaluate(data, models, cv=cv, n_jobs=1).select().fit()


def forecast_after(newer, row):
    model = forecaster(TWICE, groups="g")
    return model.with_observations(pl.DataFrame({"y": 5.0} | newer)).predict(pl.DataFrame(row))


CALLS = [
    ("A horizon counts steps", lambda time: forecaster(time=time), None, "t"),
    ("validated from rolling origins", lambda cv: forecaster(cv=cv), fw.KFold(3), 3),
    ("forecast a series from its own past", lambda horizon: forecaster(horizon=horizon), None, 2),
    ("that tells the series apart", lambda groups: forecaster(TWICE, groups=groups), None, "g"),
    ("tells them apart, add it", lambda groups: forecaster(TWICE, groups=groups), "site", ["site", "g"]),
    (
        "or of two observed classes",
        lambda horizon: forecaster(frame(t=ROWS, y=list("pqrs") * 10), "baseline", horizon=horizon),
        2,
        None,
    ),
    (
        "have no regular step",
        lambda horizon: forecaster(frame(t=np.cumsum(A**3)), "baseline", horizon=horizon),
        2,
        None,
    ),
    (
        "has its own offset",
        lambda effort: forecaster(models="autoregression:offset=a", effort=effort),
        None,
        "a",
    ),
    (
        "for the times that it forecasts",
        lambda drop: forecaster(models="autoregression", drop=drop).forecast(),
        [],
        ["a", "b"],
    ),
    ("beyond the horizon", lambda t: forecast_after({"g": "x", "t": t}, {"g": "x", "t": 2022}), 2019, 2020),
    ("without a past", lambda g: forecast_after({"g": g, "t": 2019}, {"g": "new", "t": 2020}), "x", "new"),
    ("wrap it first", fw.Study, frame(), fw.Dataset(frame(), target="y")),
    ("The Dataset has no target", lambda target: fw.Study(fw.Dataset(frame(), target=target)), None, "y"),
    (
        "A test table needs a target",
        lambda target: fw.Dataset(frame(), target=target).read_test_table(frame()),
        None,
        "y",
    ),
    ("The test rows have no target", read_with_target, None, "y"),
    ("For the model that was tested", fit_with_a_sealed_zero, "all", "training"),
    ("kept no predictions by row", held_out_of_format_1, False, True),
    ("no folder to be saved in", saved, None, "study"),
    ("contradicts the Dataset's crs", variogram, True, None),
    (
        "not their interaction",
        lambda model: fw.evaluate(fw.Dataset(frame(), "y"), model),
        "linear:features=a,b,a:b",
        "linear:features=a,b,degree=2",
    ),
    ("needs a log link", stating, "linear ~ a + offset(log(b))", "poisson ~ a + offset(log(b))"),
    ("no predictors to choose from", stating, "baseline:select=forward", "baseline"),
    ("list many predictors", stating, "linear ~ a" + " + b" * 300, "linear:features=a,b"),
    ("write select=forward", stating, "ridge:select=all", "ridge:select=forward"),
    ("put a selector", lambda select: fw.Model(LinearRegression(), select=select), "forward", None),
    ("or list the predictors", stating, "ridge:select=forward ~ a + b", "ridge:select=forward,features=a,b"),
    ("terms; leave out features", stating, "linear:features=a ~ b", "linear ~ b"),
    ("Before the ~ goes", stating, "log(y) ~ a", "linear:transform=log ~ a"),
    ("needs whole numbers of 0 or more", stating, "negbin", "linear"),
    ("scale=False is for built-in", lambda scale: fw.Model(LinearRegression(), scale=scale), False, True),
]
SPLIT, LEVEL = "matched by their target", "--level is for a numeric target"


@pytest.mark.slow
@pytest.mark.parametrize(("says", "call", "refused", "remedy"), CALLS, ids=[each[0] for each in CALLS])
def test_the_remedy_works_in_other_calls(attempt, says, call, refused, remedy):
    with pytest.raises(FoldwiseError, match=says):
        call(refused)
    call(remedy)


def test_the_remedy_works_in_split(attempt, foldwise):
    assert attempt("command", text(), {}) is None
    assert SPLIT in foldwise("split table --study study -o out.csv").err
    assert foldwise("split table --study study -o out.csv --target y").code == 0


def test_the_remedy_works_in_predict(attempt, foldwise):
    assert attempt("command", text(y=LABELS), {"study": "study"}) is None
    assert LEVEL in foldwise("predict study table -o out.csv --level 0.8").err
    assert foldwise("predict study table -o out.csv").code == 0


DRAWN = "select records.csv --rasters present --draw-background 300"
SEEN = "select seen.csv --target occ --rasters present"
REVISITED = "select plots.gpkg --target occ --rasters present --groups farm --time year"
# What the refusal says, the command that gets it, and each of its remedies.
RASTER_CASES = [
    ("Name the column to predict", "select seen.csv --rasters present", [SEEN]),
    (
        "which may be undeclared no-data",
        f"{DRAWN} --rasters trees.tif",
        [f"{DRAWN} --rasters trees.tif --missing 255", f"{DRAWN} --rasters trees.tif --literal 255"],
    ),
    (
        "Say which to read",
        f"{DRAWN} --rasters months.nc",
        [f"{DRAWN} --rasters months.nc:time=2000-02-01", f"{DRAWN} --rasters months.nc:time=all"],
    ),
    ("needs rasters; name them", "select records.csv --draw-background 300", [DRAWN]),
    ("for a table of presences", f"{SEEN} --draw-background 300", [SEEN]),
    (
        "Presences and background are two classes",
        "select records.csv --rasters present --target one --presence-background",
        [f"{DRAWN} --target one"],
    ),
    (
        "is for presences and background",
        f"{SEEN} --metric omission:10",
        [f"{SEEN} --metric omission:10 --presence-background"],
    ),
    (
        "Rasters are read at each row's",
        "select odd.csv --rasters present --draw-background 300",
        ["select odd.csv --rasters present --draw-background 300 --coords a,b --crs lonlat"],
    ),
    (
        "the cells of one polygon on both sides",
        "select plots.gpkg --target occ --rasters present --groups farm --same-groups",
        ["select plots.gpkg --target occ --rasters present --groups farm"],
    ),
    (
        "would cut polygons in two",
        f"{REVISITED} --same-groups --cv kfold:k=3",
        [f"{REVISITED} --same-groups", f"{REVISITED} --cv kfold:k=3"],
    ),
    (
        "and a map is of one",
        DRAWN.replace("records", "firs"),
        [DRAWN.replace("records", "firs") + " --drop species"],
    ),
    ("belongs to no group", f"{DRAWN} --groups one --same-groups", [DRAWN]),
    (
        "is of series, not of a map",
        "select plots.gpkg --target occ --rasters present --time year --horizon 1",
        ["select plots.gpkg --target occ --rasters present --time year"],
    ),
    ("No layer is left", f"{DRAWN} --drop rain,soil,temperature", [f"{DRAWN} --features rain"]),
    ("No row lies on a cell", f"{DRAWN} --crs 32633", [f"{DRAWN} --crs 4326"]),
    (
        "look like latitude and longitude",
        "select swapped.csv --rasters far.tif --draw-background 300",
        ["select swapped.csv --rasters far.tif --draw-background 300 --coords y,x"],
    ),
    (
        "which may mean no data",
        DRAWN.replace("present", "zeros"),
        [
            DRAWN.replace("present", "zeros") + each
            for each in (" --missing 0", " --literal 0", " --study-area land.json")
        ],
    ),
    (
        "which the rasters lack",
        "predict study present/rain.tif -o map.tif",
        ["predict study present/rain.tif -o map.tif --at soil=20 --at temperature=9"],
    ),
    (
        "is made from rasters",
        "predict study records.csv -o map.tif",
        ["predict study present -o map.tif", "predict study records.csv --rasters present -o out.csv"],
    ),
    (
        "write NAME=VALUE",
        "predict study present -o map.tif --at 9",
        ["predict study present -o map.tif --at rain=900"],
    ),
]


def save_months(path):
    axes = {
        "time": ([0, 31], "days since 2000-01-01"),
        "lat": (np.linspace(44.9, 45.3, 20), "degrees_north"),
        "lon": (np.linspace(14.9, 15.3, 20), "degrees_east"),
    }
    with netcdf_file(path, "w") as file:
        for name, (steps, units) in axes.items():
            file.createDimension(name, len(steps))
            file.createVariable(name, "d", (name,))[:] = steps
            file.variables[name].units = units
        file.createVariable("snow", "f", tuple(axes))[:] = np.random.default_rng(0).random((2, 20, 20))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("says", "refused", "remedies"), RASTER_CASES, ids=[each[0] for each in RASTER_CASES]
)
def test_the_remedy_works_with_rasters(foldwise, landscape, save_raster, says, refused, remedies):
    records = pl.read_csv("records.csv")
    records.with_columns(one=1).write_csv("records.csv")
    records.with_columns(occ=np.arange(120) % 2).write_csv("seen.csv")
    records.rename({"longitude": "a", "latitude": "b"}).write_csv("odd.csv")
    records.select(x="latitude", y=pl.col("longitude") + 100).write_csv("swapped.csv")
    plots = geopandas.GeoSeries.from_xy(*records["longitude", "latitude"], crs=4326).to_crs(32633).buffer(90)
    fields = {"occ": np.arange(120) % 2, "farm": np.arange(120) // 6, "year": 2000 + np.arange(120) // 2 % 6}
    records.with_columns(species=pl.Series(["Abies alba", "Abies grandis"] * 60)).write_csv("firs.csv")
    geopandas.GeoDataFrame(fields, geometry=plots).to_file("plots.gpkg")
    values = np.pad(np.random.default_rng(0).random((2, 110, 130)), [(0, 0), (0, 50), (0, 0)])
    save_raster("far.tif", values[0, :110], cell=0.002, west=114.99, north=45.2, crs=4326)
    save_raster("zeros/bands.tif", values)
    save_raster("trees.tif", np.where(values[0] > 0.9, 255, 100 * values[1]).astype("uint8"))
    save_months("months.nc")
    Path("land.json").write_text(
        '{"type": "Polygon", "coordinates": [[[14, 45.06], [16, 45.06], [15, 46], [14, 45.06]]]}'
    )

    def follow(command, study):
        return foldwise(
            command + f" --model maxent --no-learning-curve --study {study}" * command.startswith("select")
        )

    if refused.startswith("predict"):
        follow(DRAWN, "study")
    assert says in follow(refused, "refused").err
    assert [follow(each, at).err for at, each in enumerate(remedies)] == [""] * len(remedies)


MAPPED = "select plots.csv --target y --coords e,n --rasters rain.tif --model linear --no-learning-curve"
BIASED = "select seen.csv --rasters rain.tif --crs 32633 --model logistic --no-learning-curve"
# What the refusal says, the commands that get it, and those of its remedy.
AREA_CASES = [
    ("shapes drawn background", [f"{MAPPED} --bias effort.tif"], []),
    (
        "effort can't be negative",
        [f"{BIASED} --draw-background 100 --bias effort.tif"],
        [f"{BIASED} --draw-background 100 --bias effort.tif --missing=-1"],
    ),
    (
        "nor the study has a coordinate system",
        [f"{MAPPED} --study local", "predict local rain.tif -o map.tif", "areas local map.tif"],
        [f"{MAPPED} --crs 32633 --study s --test", "predict s rain.tif -o map.tif", "areas s map.tif"],
    ),
    (
        "has no band 'predicted'",
        ["predict s rain.tif -o b.tif --bands low", "areas s b.tif"],
        ["predict s rain.tif -o b.tif --bands low,predicted", "areas s b.tif"],
    ),
    (
        "they would differ even",
        ["predict s rain.tif -o b.tif --rows training", "areas s map.tif --change b.tif"],
        ["predict s rain.tif -o b.tif --rows all", "areas s map.tif --change b.tif"],
    ),
    ("are read at reference points", ["areas s map.tif --rasters rain.tif"], []),
    ("say nothing of a change", ["areas s map.tif --change map.tif --reference plots.csv"], []),
    ("is a field of the zones", ["areas s map.tif --zone-name code"], []),
    (
        "of the zones has no",
        ["areas s map.tif --zones zones.gpkg --zone-name park"],
        ["areas s map.tif --zones zones.gpkg --zone-name code"],
    ),
]


@pytest.mark.slow
def test_the_remedies_work_with_bias_and_areas(foldwise, save_raster):
    """Each case builds on those before it."""
    rng = np.random.default_rng(0)
    save_raster("rain.tif", rng.random((20, 20)), crs=None)
    save_raster("effort.tif", np.where(np.arange(400).reshape(20, 20) < 9, -1.0, 1), crs=None)
    places = {"e": 500_000 + 200 * A, "n": 5_000_000 - 200 * B}
    pl.DataFrame(places | {"y": NOISE}).write_csv("plots.csv")
    pl.DataFrame({"x": places["e"], "y": places["n"]}).write_csv("seen.csv")
    discs = geopandas.GeoSeries.from_xy([500_500, 501_500], [4_999_000] * 2, crs=32633).buffer(500)
    geopandas.GeoDataFrame({"park": ["a", None], "code": [1, 2]}, geometry=discs).to_file("zones.gpkg")
    for says, refused, remedy in AREA_CASES:
        assert says in [foldwise(command).err for command in refused][-1]
        assert [foldwise(command).err for command in remedy] == [""] * len(remedy)


def refusals_naming_an_option(source):
    for node in ast.walk(ast.parse(source.read_bytes())):
        code = ast.unparse(node) if isinstance(node, ast.Raise | ast.Return | ast.Assign) else ""
        if re.search(r"Error\(|Limit\(|^(problem|remedy) =", code):
            parts = [each.value for each in ast.walk(node) if isinstance(each, ast.Constant)]
            words = "\n".join(each for each in parts if isinstance(each, str))
            named = re.search(r"option\(|NEW_STUDY|other_task\(", code) or re.search(r"--[a-z]|\w=", words)
            if named and len(words.split()) > 5:
                yield f"{source.name}:{node.lineno}", words


@pytest.mark.slow
def test_every_refusal_that_names_an_option_has_a_case():
    said = [SPLIT, LEVEL, *(case.says for case in CASES), *(each[0] for each in (*CALLS, *RASTER_CASES))]
    said += [case[0] for case in AREA_CASES]
    sources = Path(fw.__file__).parent.rglob("*.py")
    found = dict(each for source in sources for each in refusals_naming_an_option(source))
    assert len(found) > 60
    # Each needs a phrase that no other refusal has, or a new one could be covered by chance.
    holders = [[place for place, words in found.items() if each in words] for each in said]
    assert sorted(found.keys() - {places[0] for places in holders if len(places) == 1}) == []
