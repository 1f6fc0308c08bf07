import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.core.errors import InputError
from foldwise.report.notes import sentences
from foldwise.workflow.dataset import Dataset

SURVEY = """Plot ID,site,year,w,Longitude,Latitude,depth,fold,y
a,n,2001,1,4.5,51,1.5,1,kelp
b,n,2002,2,4.6,52,2.5,2,
c,s,2003,3,4.7,53,3.5,1,bare
d,,2004,4,4.8,54,4.5,2,kelp
e,s,2005,5,4.9,55,,1,kelp
"""


def frame(**columns):
    return pl.DataFrame(columns)


def test_roles(load):
    dataset = load(SURVEY, "Y", id="plot_id", groups="site", time="year", weights="w", positive="BARE")
    data = dataset.data
    assert data.features == ("Longitude", "Latitude", "depth", "fold")
    assert (dataset.rows_read, dataset.kept.tolist(), dataset.ids.tolist()) == (5, [0, 2, 4], ["a", "c", "e"])
    assert (data.y.tolist(), data.classes, data.positive) == ([1, 0, 1], ("bare", "kelp"), 0)
    assert (data.groups.tolist(), data.weights.tolist()) == ([0, 1, 1], [1, 3, 5])
    assert data.time.tolist() == [2001, 2003, 2005]
    assert dataset.notes == (
        "Dropped 1 row without a target in 'y'.",
        "Dropped 1 row without a group in 'site'.",
    )
    assert (dataset.name, dataset.roles.id, dataset.column_name(" FOLD")) == ("survey", "Plot ID", "fold")


def test_any_column_stays_at_hand(load):
    dataset = load(SURVEY, features=["depth", "fold"]).without("Fold")
    assert dataset.data.features == ("depth",)
    assert dataset.data.columns["site"].tolist() == ["n", "s", None, "s"]
    part = dataset.training(np.array([1, 2])).data
    assert part.columns["fold"].tolist() == [1, 2]
    assert pickle.loads(pickle.dumps(part)).columns["Plot ID"].tolist() == ["c", "d"]


def test_dates_are_predictors_only_when_named(load):
    content = "day,a,y\n1970-01-03,1,1.5\n1970-01-05,2,2.5\n"
    assert load(content).data.features == ("a",)
    assert "--time day" in load(content).notes[0]
    assert load(content, features=["day"]).data.X.tolist() == [[2], [4]]


def test_coordinates(load):
    adopted = load(SURVEY, adopt_coords=True)
    assert adopted.data.lonlat and "Latitude" not in adopted.data.features and "Latitude" in adopted.notes[0]
    assert load(SURVEY).data.coords is None
    assert load(SURVEY.replace("4.5,51", "4.5,5100"), adopt_coords=True).data.coords is None
    assert load(SURVEY.replace("4.5,51", "4.5,"), adopt_coords=True).data.coords is None
    named = load(SURVEY, coords=("latitude", "longitude"), adopt_coords=True).data
    assert named.coords[0].tolist() == [4.5, 51] and "Latitude" not in named.features
    assert not load(SURVEY, coords=("w", "year")).data.lonlat
    for crs, expected in [("planar", (False, None)), ("EPSG:4269", (True, 4269)), (28992, (False, 28992))]:
        data = load(SURVEY, coords=("w", "fold"), crs=crs).data
        assert (data.lonlat, data.crs) == expected


def test_wgs84_needs_no_extra(load, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyproj", None)
    assert load(SURVEY, coords=("w", "fold"), crs="4326").data.lonlat
    with pytest.raises(InputError, match="geo extra"):
        load(SURVEY, coords=("w", "fold"), crs=28992)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "dept"}, "did you mean 'depth'"),
        ({"features": ["y"]}, "can't predict itself"),
        ({"id": "fold"}, "Rows 2 and 4 share the id '1'"),
        ({"id": "site"}, "Row 5 has no id"),
        ({"weights": "site"}, "holds no numbers"),
        ({"time": "site"}, "holds no numbers"),
        ({"task": "regression"}, "holds labels"),
        ({"task": "ranking"}, "--task"),
        ({"positive": "kelpp"}, "did you mean 'kelp'"),
        ({"target": "depth", "positive": 1}, "needs two classes"),
        ({"coords": ("w", "fold")}, "could be degrees or distances"),
        ({"coords": ("w", "year"), "crs": "lonlat"}, "1 and 2001 in row 2"),
        ({"coords": ("w", "year"), "crs": 1}, "no EPSG code 1"),
        ({"coords": ("w",)}, "two columns"),
        ({"coords": ("w", "W")}, "two columns"),
        ({"crs": "planar"}, "--coords"),
    ],
)
def test_bad_roles(load, options, message):
    with pytest.raises(InputError, match=message):
        load(SURVEY, **options)


@pytest.mark.parametrize(
    ("name", "values", "task", "said"),
    [
        ("y", [0, 1] * 5, "classification", False),
        ("y", [1, 1, 0, 0, 2, 2], "classification", True),
        ("y", list(range(10)) * 5, "classification", True),
        ("egg_count", [1, 1, 0, 0, 2, 2], "regression", True),
        ("y", [0] * 30 + [1] * 20 + [2] * 9 + [3] * 3 + [6], "regression", True),
        ("y", [1, 3, 5, 7, 9, 11], "regression", True),
        ("y", list(range(100)), "regression", False),
        ("y", [0.5, 1.5] * 5, "regression", False),
    ],
)
def test_whole_number_targets_are_resolved_visibly(name, values, task, said):
    dataset = Dataset(pl.DataFrame({name: values}), name)
    assert (dataset.data.task, any("--task" in note for note in dataset.notes)) == (task, said)


def test_classes_keep_their_type():
    for values in (pd.Series([True, False]), pd.Series([0, 1]), pd.Series([0, 1], dtype="category")):
        classes = Dataset(pd.DataFrame({"y": values}), "y").data.classes
        assert repr(classes) == repr(tuple(sorted(values.tolist())))


def test_identifiers_constants_and_free_text_are_left_out_and_named():
    at = np.arange(30)
    table = frame(
        sample_id=at,
        tag=[f"t{each}" for each in at],
        story=[f"seen by boat {each}" for each in at],
        region=["west"] * 30,
        nothing=[None] * 30,
        year=1990 + at,
        flowering=["x", None] * 15,
        y=at / 2,
    )
    training = Dataset(table, "y").training()
    data, notes = training.data, tuple(sentences(training.notes))
    assert data.features == ("year", "flowering")
    assert [note.split(" as ")[1] for note in notes] == [
        "identifiers: 'sample_id', 'tag'.",
        "free text: 'story'.",
        "constant: 'region'.",
        "empty: 'nothing'.",
    ]
    assert Dataset(table, "y", features=["tag", "region"]).training().data.features == ("tag", "region")
    assert "region" in Dataset(table, "y").training(keep=["region"]).data.features


@given(st.lists(st.tuples(st.sampled_from("abmz"), st.floats(-5, 5), st.sampled_from("akqz")), min_size=1))
def test_other_rows_leave_no_trace_in_training_rows(assert_same, others):
    rows = [("c", 1.0, "p"), ("m", 1.0, "k"), ("c", 1.0, "k"), (None, 1.0, "p")]
    alone, beside = (
        Dataset(pl.DataFrame(each, schema=["soil", "depth", "y"], orient="row"), "y")
        for each in (rows, rows + others)
    )
    before = beside.data.X.copy()
    training = beside.training(np.arange(4))
    data = training.data
    assert_same(data, alone.training().data)
    assert training.notes == alone.training().notes
    np.testing.assert_array_equal(beside.data.X, before)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (frame(a=[1, 2], y=["p", "p"]), "only one class, 'p'"),
        (frame(a=[1, 2], y=[0.5, 0.5]), "0.5 in every training row"),
        (frame(a=[1, 1], y=["p", "q"]), "No predictor is left"),
        (frame(a=range(201), y=[f"c{at}" for at in range(201)]), "201 classes"),
        (frame(a=[f"c{at % 2001}" for at in range(6000)], y=range(6000)), "2,001 categories"),
    ],
)
def test_rows_that_nothing_can_be_fitted_to(table, message):
    with pytest.raises(InputError, match=message):
        Dataset(table, "y").training()


def test_arrays_are_used_as_they_are():
    X = np.array([[1.0, 5], [np.nan, 5], [3, 5]])
    dataset = Dataset.from_arrays(X, ["b", "a", "b"], groups=["u", "v", "u"], columns={"fold": [1, 2, 1]})
    training = dataset.training()
    data, notes = training.data, tuple(sentences(training.notes))
    assert data.X is X and not notes and data.framing.kind == "array"
    assert (data.classes, data.y.tolist(), data.groups.tolist()) == (("a", "b"), [1, 0, 1], [0, 1, 0])
    assert dataset.without("x1", "fold").data.columns["x1"].tolist() == [5, 5, 5]
    dated = Dataset.from_arrays(X, [0.5, None, 2], time=["2020-01-31", "2020-02-01", "2020-02-02"])
    assert dated.kept.tolist() == [0, 2] and dated.data.time[1] == np.datetime64("2020-02-02")


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[1], [np.inf]], {}, r"X\[1, 0\] is infinite"),
        ([["a"], ["b"]], {}, "numbers"),
        ([[1], [2], [3]], {}, "3 rows"),
        ([[1], [2]], {"features": ["a", "b"]}, "1 different names"),
        ([[1], [2]], {"weights": [1, -1]}, "0 or more"),
    ],
)
def test_bad_arrays(X, options, message):
    with pytest.raises(InputError, match=message):
        Dataset.from_arrays(X, [0, 1], **options)


def test_arrays_need_no_polars():
    code = (
        "import sys; from foldwise.workflow.dataset import Dataset;"
        "Dataset.from_arrays([[1], [2]], ['a', 'b']).training(); sys.exit('polars' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
