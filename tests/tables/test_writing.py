"""Writing a table back, and writing results."""

import csv

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.core.errors import InputError
from foldwise.tables import check_output, read_table, write_results, write_table
from foldwise.workflow.dataset import Dataset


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


@pytest.mark.parametrize("name", ["map.tif", "out.xlsx", "out.json", "out.csv.gz"])
def test_a_format_that_cannot_be_written_is_refused(name, save, tmp_path):
    table, path = read_table(save("a,b\n1,2\n3,4\n")), tmp_path / name
    for write in (
        check_output,
        lambda to: write_table(table, {}, to),
        lambda to: write_results({"a": [1]}, to),
    ):
        with pytest.raises(InputError, match=r"\.csv, \.tsv or \.parquet"):
            write(path)
    assert not path.exists()


def test_the_name_chooses_the_format(save, tmp_path):
    table = read_table(save("tag;a;n;sign\n007;1,5;2;'+ve\n008;NA;3;x\n"))
    for name in ("out.TSV", "out.parquet"):
        write_table(table, {"p": np.array([0.25, np.nan])}, tmp_path / name)
        write_results({"a": [1.5], "b": ["=x"]}, tmp_path / f"results-{name}")
    assert rows_of(tmp_path / "out.TSV", delimiter="\t")[1] == ["007", "1,5", "2", "'+ve", "0,25"]
    assert pl.read_parquet(tmp_path / "out.parquet").rows() == [
        ("007", 1.5, 2, "+ve", 0.25),
        ("008", None, 3, "x", None),
    ]
    assert (tmp_path / "results-out.TSV").read_text() == "a\tb\n1.5\t'=x\n"
    assert pl.read_parquet(tmp_path / "results-out.parquet").rows() == [(1.5, "=x")]


def test_labels_and_names_survive_writing_and_reading(tmp_path):
    frame = pl.DataFrame(
        {"+/- dose": ["-5 mg", "3 mg", "-1 mg"], "@site": ["=a", "'t Zand", "@b"], "y": ["+ve", "-ve", "+ve"]}
    )
    dataset = first = Dataset(frame, "y")
    for name in ("once.csv", "twice.csv"):
        write_table(dataset.table, {}, tmp_path / name)
        dataset = Dataset(tmp_path / name, "y")
        assert dataset.data.features == ("+/- dose", "@site") and dataset.data.classes == ("+ve", "-ve")
        assert dataset.data.levels == {"@site": ("'t Zand", "=a", "@b")}
        assert dataset.data.X.tolist() == [[-5, 1], [3, 0], [-1, 2]]
    assert (tmp_path / "twice.csv").read_text() == (tmp_path / "once.csv").read_text()
    assert rows_of(tmp_path / "twice.csv")[1] == ["'-5 mg", "'=a", "'+ve"]
    elsewhere = pd.read_csv(tmp_path / "twice.csv")
    assert first.training().schema.read(elsewhere).X.tolist() == first.data.X.tolist()
