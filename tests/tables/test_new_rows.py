"""Coding other rows as the training rows were, and writing results."""

import csv

import numpy as np
import polars as pl
import pytest

from foldwise.errors import InputError
from foldwise.framing import Framing
from foldwise.tables import Schema, read_table, write_results, write_table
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


def rows_of(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))


def test_rows_are_written_as_they_were(load, tmp_path):
    dataset = load("tag,depth,Set,y\n" + "007,1.50,a,NA\n" + "008,-2.0,=1+1,3\n" * 30)
    names = write_table(dataset.table, {"set": ["test"] * 30}, tmp_path / "out.csv", rows=dataset.kept)
    assert names == {"set": "set_2"}
    assert rows_of(tmp_path / "out.csv")[:3] == [
        ["tag", "depth", "Set", "y", "set_2"],
        ["007", "1.50", "a", "NA", ""],
        ["008", "-2.0", "'=1+1", "3", "test"],
    ]


def test_a_decimal_comma_file_stays_one(save, tmp_path):
    write_table(
        read_table(save("a;b\n-1,5;x\n2,5;y\n")), {"p": np.array([0.25, np.nan])}, tmp_path / "out.csv"
    )
    assert (tmp_path / "out.csv").read_text() == "a;b;p\n-1,5;x;0,25\n2,5;y;\n"


def test_text_never_becomes_a_formula(tmp_path):
    live = ["=A1", "+A1", "-1+A1", "@SUM(1)", "\t=A1", " =A1"]
    harmless = ["-1.5", "+2e-3", "-", "a=b"]
    write_results({"=name": live + harmless}, tmp_path / "out.csv")
    assert [row[0] for row in rows_of(tmp_path / "out.csv")] == ["'" + x for x in ["=name", *live]] + harmless


def test_nothing_is_lost_by_writing(save, tmp_path, monkeypatch):
    path = save("a,y\n" + "1.5,2\n" * 30)
    table = Dataset(path).table
    (tmp_path / "link.csv").symlink_to(path)
    for target, message in [
        ("link.csv", "is the input"),
        ("no/out.csv", "can't be written"),
        (".", "not a file"),
    ]:
        with pytest.raises(InputError, match=message):
            write_table(table, {}, tmp_path / target)

    def full(_):
        raise OSError(28, "No space left on device")

    earlier = save("earlier", "out.csv")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(InputError, match="No space"):
        write_table(table, {}, earlier)
    assert earlier.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 3
    path.write_text("a,y\n" + "9.25,2\n" * 30)
    with pytest.raises(InputError, match="changed"):
        write_table(table, {}, earlier)
