"""Coding other rows as the training rows were."""

import json
import pickle
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from foldwise.core.errors import InputError
from foldwise.core.framing import Framing
from foldwise.tables import ReadOptions, Schema, write_table
from foldwise.workflow.dataset import Dataset

TRAINING = "soil,plot,depth,y\nclay,007,1.5,kelp\nsand,012,2.5,bare\nclay,007,3.5,kelp\n"


@pytest.fixture
def schema(load):
    return load(TRAINING).training().schema


def test_new_rows_are_matched_by_name_and_all_kept(schema, save):
    X = schema.read(save("Depth;extra;PLOT;soil\n4,5;x;12;SAND\n;x;7;peat\n007;x;8;\n", "new.csv")).X
    np.testing.assert_array_equal(X, [[1, 1, 4.5], [2, 0, np.nan], [np.nan, 2, 7]])


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (pl.DataFrame({"soil": ["clay"]}), "needs 'plot', 'depth'"),
        (pl.DataFrame({"soil": ["clay"], "plot": ["007"], "depth": ["deep"]}), "'deep' in row 1"),
        (np.zeros((1, 2)), "2 columns, and the model needs 3"),
    ],
)
def test_unusable_new_rows(schema, rows, message):
    with pytest.raises(InputError, match=message):
        schema.read(rows)


def test_another_table_takes_the_training_coding(schema, load):
    other = load("seen,Depth,plot,soil\nalgae,1,12,sand\nKelp,2,9,peat\n", "seen")
    data = other.read_as(schema)
    assert (data.classes, data.y.tolist(), data.target) == (("bare", "kelp", "algae"), [2, 1], "y")
    assert data.X.tolist() == [[1, 1, 1], [2, 2, 2]]


def test_counts_that_looked_like_classes_stay_counts(load):
    schema = Schema.of(load("a,y\n1,0.5\n2,7\n").data)
    assert load("a,y\n1,3\n2,8\n").read_as(schema).y.tolist() == [3, 8]


def test_frames_have_the_labels_again(schema):
    X = np.array([[1, 0, 4.5], [2, np.nan, 1]])
    assert Framing("polars").restore(X, schema.features, schema.levels).rows() == [
        ("sand", "007", 4.5),
        ("(unseen)", None, 1),
    ]
    frame = Framing("pandas").restore(X, schema.features, schema.levels)
    assert frame["plot"].isna().tolist() == [False, True] and frame["depth"].dtype == float


NAN = np.nan
COMMAS = "temp;rain;y\n15,3;1.434;120,9\n13,2;939;100,5\n11,2;1.276;106,3\n"
POINTS = 'temp,rain,y\n15.3,"1,434",120.9\n13.2,939,100.5\n11.2,"1,276",106.3\n'
PLAIN = "temp,rain,y\n15.3,834,120.9\n13.2,939,100.5\n11.2,776,106.3\n"
MILLIMETRES = "temp,rain,y\n15.3,834 mm,120.9\n13.2,939 mm,100.5\n"
DATED = "temp,date,y\n1.5,{},0.5\n2.5,{},1.5\n"
DAY_FIRST, SERIAL = DATED.format("13/01/1970", "01/02/1970"), DATED.format(45000, 45001)
NAMED = {"features": ["temp", "date"]}
COVER = "temp,cover,y\n1.5,1,0.5\n2.5,2,1.5\n3.5,3,2.5\n"


@pytest.fixture
def stored(load):
    """The schema as a study would give it back."""

    def stored(content, **options):
        schema = load(content, **options).training().schema
        again = Schema.from_dict(json.loads(json.dumps(schema.to_dict(), allow_nan=False)))
        assert again == schema == pickle.loads(pickle.dumps(schema))
        return again

    return stored


@pytest.mark.parametrize(
    ("training", "options", "new", "X"),
    [
        (PLAIN, {"missing": 255}, "temp,rain\n10,800\n255,800\n", [[10, 800], [NAN, 800]]),
        (COMMAS, {"missing": "-1,5"}, "temp,rain\n-1.5,800\n2.5,800\n", [[NAN, 800], [2.5, 800]]),
        (PLAIN, {"literal": -999}, "temp,rain\n-999,800\n10,-9999\n", [[-999, 800], [10, NAN]]),
        (PLAIN + "9,1200,9\n", {}, "temp,rain\n1,999\n2,5\n", [[1, 999], [2, 5]]),
        (COMMAS, {"decimal": ","}, "temp;rain\n10;1.300\n11;1.250\n", [[10, 1300], [11, 1250]]),
        (COMMAS, {}, "temp;rain\n10;1.300\n11;1,250\n", [[10, 1300], [11, 1.25]]),
        (COMMAS, {}, "temp;rain;version\n10;1.300;1.2\n11;1.250;1.2\n", [[10, 1300], [11, 1250]]),
        (COMMAS, {"decimal": ","}, 'temp,rain\n10.5,"1,300"\n11.5,900\n', [[10.5, 1300], [11.5, 900]]),
        (POINTS, {}, 'temp,rain\n10,"1,300"\n11,1.250\n', [[10, 1300], [11, 1.25]]),
        (POINTS, {}, "temp;rain\n10,5;1.300\n11,5;900\n", [[10.5, 1300], [11.5, 900]]),
        (MILLIMETRES, {}, "temp,rain\n1,800 mm\n2,850\n3,900\n", [[1, 800], [2, 850], [3, 900]]),
        (PLAIN.replace("rain", "rain_mm"), {}, "temp,rain_mm\n1,800 mm\n2,5 mm\n", [[1, 800], [2, 5]]),
        (
            COVER,
            {"categorical": "cover"},
            "temp;cover\n1,0;1,0\n1,0;3,0\n1,0;1,5\n",
            [[1, 0], [1, 2], [1, 3]],
        ),
        (COVER, {"categorical": "cover", "missing": 9}, "temp,cover\n1,02\n1,9.0\n", [[1, 1], [1, NAN]]),
        ("a,y\nm,0.5\nF,1.5\n", {"keep_case": True}, "a,b\nM,1\nm,2\n", [[2], [1]]),
        ("a,y\n1.1,1.5\n1.10,2.5\n", {"categorical": "a"}, "a,b\n" + "1.10,1\n" * 30, [[1]] * 30),
        (DAY_FIRST, NAMED, "temp,date\n1,02/01/1970\n2,1970-01-05\n", [[1, 1], [2, 4]]),
        (DAY_FIRST, NAMED, "temp,date\n1,01/14/1970\n2,\n", [[1, 13], [2, NAN]]),
        (SERIAL, NAMED, "temp,date\n1,25570\n2,15569\n", [[1, 1], [2, -10000]]),
        (COMMAS, {"features": ["temp"]}, "temp\n1,5\n2,5\n", [[1.5], [2.5]]),
        (PLAIN, {"features": ["temp"]}, "temp\n1,5\n2,5\n", [[1.5], [2.5]]),
        ("a,y\nsandy loam,0.5\nsilty clay,1.5\n", {}, "a\nsilty clay\nsandy loam\n", [[1], [0]]),
    ],
)
def test_new_cells_mean_what_they_would_in_training(stored, save, training, options, new, X):
    schema, path = stored(training, **options), save(new, "new.csv")
    for source in (path, schema.open(path), schema.open(path).frame):
        np.testing.assert_array_equal(schema.read(source).X, X)


@pytest.mark.parametrize(
    ("training", "options", "new", "message"),
    [
        (MILLIMETRES, {}, "temp,rain\n1,800 mm\n2,80 cm\n", "'80 cm' in row 3.*in 'mm'"),
        (MILLIMETRES, {}, "temp,rain\n(C),(cm)\n1,80\n2,85\n", "in 'cm', but .* in 'mm'"),
        (PLAIN, {}, "temp,rain\n1,80 cm\n2,85 cm\n", "'80 cm' in row 2.*plain number"),
        (MILLIMETRES.replace(" mm", "%"), {}, "temp,rain\n1,0.8\n2,0.5\n", "fraction.*'%'"),
        (DAY_FIRST, NAMED, "temp,date\n1,20100\n2,20101\n", "'20100' in row 2, a number.*had dates"),
        (PLAIN, {}, "temp,rain\n1,2024-01-31\n2,2024-02-01\n", "'2024-01-31' in row 2, a date.*had numbers"),
        (PLAIN, {}, "temp,rain\n1,31 Jan 2024\n2,1 Feb 2024\n", "'31 Jan 2024' in row 2.*plain number"),
        (DAY_FIRST, NAMED, "temp,date\n1,01/02/2024\n2,01/14/2024\n", "'01/14/2024' in row 3.*--date-order"),
        (COMMAS, {}, "temp;rain\n1,5;1.300\n2,5;1.5\n", "'1.5' in row 3"),
        (COMMAS, {}, "temp;rain\n" + "1,5;1.300\n2,5;1.5\n" * 20, "'1.5' in row 3"),
        (PLAIN, {"missing": 255}, "temp,rain\n1,2\ndry,3\n4,5\n", "--missing dry"),
    ],
)
def test_another_form_is_refused(stored, save, training, options, new, message):
    with pytest.raises(InputError, match=message):
        stored(training, **options).read(save(new, "new.csv"))


def test_the_callers_options_override_field_by_field(stored, save):
    schema, new = stored(COMMAS, missing=255), save("temp;rain\n255;1.300\n7;1.250\n", "new.csv")
    np.testing.assert_array_equal(schema.read(new, ReadOptions(decimal=".")).X, [[NAN, 1.3], [7, 1.25]])
    table = schema.open(new, ReadOptions(missing=7))
    np.testing.assert_array_equal(schema.read(table).X, [[NAN, 1300], [NAN, 1250]])
    np.testing.assert_array_equal(schema.read(new, ReadOptions(literal=255)).X, [[255, 1300], [7, 1250]])


def test_a_new_file_may_be_saved_in_the_same_way_or_another(stored, save, tmp_path):
    training = "a:b\n400:town:y\n1:Łeba:0.5\n2:Ełk:1.5\n".encode("cp1250")
    schema = stored(training, separator=":", header=2, encoding="cp1250")
    for content in (training, "town,400\nŁeba,1\nEłk,2\n", "town\t400\nŁeba\t1\nEłk\t2\n".encode("utf-16")):
        assert schema.read(save(content, "new.txt")).X.tolist() == [[1, 1], [2, 0]]

    def workbook(name, **sheets):
        book = openpyxl.Workbook()
        for title, values in sheets.items():
            sheet = book.create_sheet(title)
            for row in [
                ["a", "y"],
                *([value, 0.5 + at if value else None] for at, value in enumerate(values)),
            ]:
                sheet.append(row)
        book.save(tmp_path / name)
        return tmp_path / name

    schema = Dataset(workbook("a.xlsx", old=[1, 2], data=[3, 4]), "y", sheet="data").training().schema
    np.testing.assert_array_equal(
        schema.read(workbook("b.xlsx", old=[1, 2], data=[5, None, 6])).X, [[5], [NAN], [6]]
    )
    assert schema.read(workbook("c.xlsx", other=[7, 8])).X.tolist() == [[7], [8]]
    assert schema.read(save("a,b\n9,1\n", "new.csv")).X.tolist() == [[9]]


@pytest.mark.parametrize(
    ("new", "temp"),
    [
        ("temp,rain\n10,800\n,\n12,700\n\n8,900\n", [10, NAN, 12, NAN, 8]),
        ("temp,rain\n,\nNA,NA\n12,700\n,\n\n\n", [NAN, NAN, 12, NAN]),
        ("temp,rain\r\n" + "1.5,2\r\n,\r\n" * 30 + "\r\n", [1.5, NAN] * 30),
        ("temp,rain\n,\n", [NAN]),
        ("temp  rain\n10  800\n\n12  700\n\n", [10, NAN, 12]),
        ("temp\n10\n\n12\n\n", [10, NAN, 12, NAN]),
        ("site,temp\na,1\nb,2\nTotal,3\n", [1, 2, 3]),
        ("site,temp\na,1\n#N/A,\nb,2\nmean,3\nNorth reef flat,\n", [1, NAN, 2, 3, NAN]),
        ("site,temp\na,1\n# new observer\nb,2\n\nMeasured at low tide\n", [1, 2]),
    ],
)
def test_every_row_is_read_and_written(stored, save, tmp_path, new, temp):
    schema, path = stored(PLAIN).for_model(["temp"]), save(new, "new.csv")
    table = schema.open(path)
    for source in (path, table):
        np.testing.assert_array_equal(schema.read(source).X[:, 0], temp)
    write_table(table, {"p": np.arange(len(temp))}, tmp_path / "out.csv")
    assert pl.read_csv(tmp_path / "out.csv")["p"].to_list() == list(range(len(temp)))


def test_an_array_holds_the_users_own_values():
    frame = pd.DataFrame(
        {
            "cover": pd.Categorical([3, 1, 2]),
            "temp": [255, 1.5, 2.5],
            "soil": ["sand", None, "clay"],
            "wet": [True, False, True],
            "day": [date(1970, 1, day) for day in (2, 3, 5)],
        }
    )
    X = np.array([[2, NAN, 1, 1, 1], [0, 1.5, NAN, 0, 2], [1, 2.5, 0, 1, 4]])
    schema = Dataset(frame.assign(y=[0.5, 1, 2]), "y", features=list(frame), missing=255).training().schema
    for source in (frame, frame.to_numpy(), frame.to_numpy().tolist()):
        np.testing.assert_array_equal(schema.read(source).X, X)
    narrow, own = schema.for_model(["temp", "cover"]), frame[["temp", "cover"]].to_numpy(dtype=float)
    for source in (frame.to_numpy(), own, own.astype(object)):
        np.testing.assert_array_equal(narrow.read(source).X, X[:, [1, 0]])
    assert own[0].tolist() == [255, 3]
    with pytest.raises(InputError, match=r"a number.*had dates"):
        schema.for_model(["day"]).read([[1.0]])


@pytest.mark.parametrize("dtype", [np.int16, np.float32])
def test_masked_is_missing(stored, dtype):
    X = np.ma.masked_equal(np.array([[1, 77], [77, 4], [5, 6], [7, 8]], dtype=dtype), 77)
    expected = [[1, NAN], [NAN, 4], [5, 6], [7, 8]]
    y, groups = np.ma.masked_equal([0.5, 1, 2, 77], 77), np.ma.masked_equal(["a", "b", "-", "a"], "-")
    dataset = Dataset.from_arrays(X, y, groups=groups)
    assert dataset.kept.tolist() == [0, 1]
    np.testing.assert_array_equal(dataset.data.X, expected[:2])
    for schema in (stored(PLAIN), Dataset.from_arrays(X, y).training().schema):
        for source in (X, list(X)):
            np.testing.assert_array_equal(schema.read(source).X, expected)


def test_a_model_gets_its_effort_and_roles(stored, save):
    training = "a,hours,site,date,lon,lat,y\n1,5 min,10,13/01/1970,4,51,0.5\n2,6 min,9,14/01/1970,5,52,1.5\n"
    schema = stored(
        training, features=["a"], effort="hours", groups="site", time="date", coords=("lon", "lat")
    )
    new = "a,hours,site,date,lon,lat\n1,7 min,10,02/01/1970,6,53\n2,,new,,,\n3,1 min,09,03/01/1970,7,54\n"
    narrow = schema.for_model(["a"], effort="hours", roles=["groups", "time", "coords"])
    data = narrow.read(save(new, "new.csv"))
    np.testing.assert_array_equal(data.efforts["hours"], [7, NAN, 1])
    np.testing.assert_array_equal(
        data.time, np.array(["1970-01-02", "NaT", "1970-01-03"], dtype="datetime64")
    )
    np.testing.assert_array_equal(data.coords, [[6, 53], [NAN, NAN], [7, 54]])
    assert (data.groups.tolist(), data.lonlat, data.y.tolist()) == ([1, 2, 0], True, [0, 0, 0])
    assert schema.read([[1]]).groups is None
    with pytest.raises(InputError, match=r"'7 days'.*'min'"):
        narrow.read(save(new.replace("7 min", "7 days"), "new.csv"))
    with pytest.raises(InputError, match="give a frame"):
        narrow.read([[1]])


def test_a_schema_of_the_coding_alone_lets_each_table_speak_for_itself(load, save):
    schema = Schema.of(load(MILLIMETRES).data.keep(["rain"]), predictors=["temp", "rain"])
    assert schema.read(save("rain,b\n800 mm,1\n", "new.csv")).X.tolist() == [[800]]
    assert schema.read([[1, 2]]).X.tolist() == schema.read([[2]]).X.tolist() == [[2]]
