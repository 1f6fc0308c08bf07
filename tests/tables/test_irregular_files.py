"""Stray quotes, unnamed columns, packed files and typed cells give the clean file's rows, or a message."""

import gzip
import io
import tarfile
import zipfile
from datetime import timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

from foldwise.core import limits
from foldwise.core.errors import InputError
from foldwise.tables import Schema, read_table
from foldwise.tables.cells.column import ColumnFormat
from foldwise.workflow.dataset import Dataset

CLEAN = "year,depth,y\n" + "".join(f"{1980 + at},{at % 7}.5,{at}.25\n" for at in range(40))


def zipped(files, method=zipfile.ZIP_DEFLATED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def workbook(rows):
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(content)
    return content.getvalue()


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("rows", [50, 700])
@pytest.mark.parametrize(
    "places",
    [
        {-42: '"Old Mill', -20: 'pipe of 12"'},
        {-42: '"Old Mill', -41: 'pipe of 12"'},
        {-42: '"Old Mill" creek'},
        {-42: 'pipe of 12"', -20: 'pipe of 8"'},
        {-42: 'pipe of 12"'},
        {0: '"Old Mill'},
        {-1: '"Old Mill'},
    ],
)
def test_a_stray_quote_is_text(save, separator, rows, places):
    localities = ["Hill farm"] * rows
    for at, place in places.items():
        localities[at] = place
    lines = [
        ("id", "locality", "count", "y"),
        *((f"{at}", place, "1", "0.5") for at, place in enumerate(localities)),
    ]
    table = read_table(save("\n".join(map(separator.join, lines))))
    assert table.frame["locality"].to_list() == localities


@pytest.mark.parametrize("separator", ["\t", ","])
def test_a_quoted_cell_may_still_span_lines(save, separator):
    frame = pl.DataFrame({"a": range(30), "b": 1, "c": 2, "note": ['wet,\nthen "dry"', "dry"] * 15})
    assert read_table(save(frame.write_csv(separator=separator))).frame.equals(frame)


@pytest.mark.parametrize(
    "row",
    [
        lambda at: f"{1980 + at},{at}.5,{at if at > 14 else ''}",
        lambda at: f"{1980 + at},{at}.5,{at}",
        lambda at: f"{at + 1},{at}.5,{at}",
    ],
)
def test_an_unnamed_last_column_gets_a_question(save, row):
    rows = "\n".join(map(row, range(40)))
    with pytest.raises(InputError, match="either the first column or the last has none"):
        read_table(save("year,level\n" + rows))
    assert read_table(save("year,level,flag\n" + rows)).frame["level"][0] == 0.5


def test_years_that_r_wrote_as_row_names(save):
    table = read_table(save('"gnp" "y"\n' + "".join(f'"{1950 + at}" {at}.5 2\n' for at in range(9))))
    assert table.names == ("row_name", "gnp", "y")


@pytest.mark.parametrize("separator", ["\t", ",", ";"])
@pytest.mark.parametrize("copies", [1, 20])
def test_a_remark_after_the_last_column_is_skipped(load, assert_same, separator, copies):
    clean = (CLEAN + CLEAN.partition("\n")[2] * (copies - 1)).replace(",", separator)
    dataset = load(clean.rstrip() + f"{separator}Provisional\n")
    assert_same(dataset.data, load(clean).data)
    assert "'Provisional'" in " ".join(dataset.notes)


def test_a_shifted_row_is_no_remark(load):
    with pytest.raises(InputError, match="Row 42 has more cells"):
        load(CLEAN + "2020,very,deep,lost\n")


def as_parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


FRAME = pl.read_csv(CLEAN.encode())


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(CLEAN.encode()),
        gzip.compress(CLEAN.encode("utf-16")),
        gzip.compress(as_parquet(FRAME)),
        zipped({"data/a.csv": CLEAN, "__MACOSX/data/._a.csv": "x", "README.txt": "x", "map.png": "x"}),
        zipped({"a.xlsx": workbook([FRAME.columns, *FRAME.rows()])}),
    ],
    ids=range(5),
)
def test_a_packed_table_is_read(load, assert_same, content):
    assert_same(load(content).data, load(CLEAN).data)


def tarred():
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.csv"))
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": CLEAN, "b.csv": CLEAN}), "holds 'a.csv', 'b.csv'"),
        (zipped({"meta.xml": "", "occurrence.txt": CLEAN}), "Darwin Core archive of 'occurrence.txt'"),
        (zipped({"a.csv": CLEAN}, zipfile.ZIP_BZIP2), "unusual compression"),
        (gzip.compress(CLEAN.encode())[:-30], "damaged or cut short"),
        (tarred(), "another archive"),
        (zipped({"a.csv": CLEAN * 20}), "bytes when unpacked"),
        (gzip.compress((b"1," * 100 + b"\n") * 100_000), "has 6,000 bytes when unpacked"),
        (gzip.compress(b"\n" * 100_000), "has 999 rows"),
        (gzip.compress(b"0" * 100_000), "a row longer than"),
    ],
    ids=range(9),
)
def test_a_packed_file_is_refused_with_its_cause(load, monkeypatch, content, message):
    monkeypatch.setattr(limits, "ROW_BYTES", 1000)
    monkeypatch.setattr(limits, "ROWS", limits.Limit(500, "rows", "use fewer"))
    monkeypatch.setattr(limits, "UNPACKED_BYTES", limits.Limit(5000, "bytes when unpacked", "unpack it"))
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.mark.parametrize("gap", [None, "NA"])
def test_durations_in_a_workbook_are_days(load, gap):
    soaks = [timedelta(hours=3 * at) for at in range(1, 30)]
    rows = [("soak", "y"), *((soak, at + 0.5) for at, soak in enumerate([*soaks, gap]))]
    np.testing.assert_allclose(load(workbook(rows)).data.X[:, 0], [*np.arange(1, 30) / 8, np.nan])


def test_durations_that_were_trained_on_as_labels_stay_labels(save):
    formats = {"soak": ColumnFormat(name="soak", kind="text", levels=("0:30:00", "2:00:00"))}
    schema = Schema(features=("soak",), predictors=("soak",), formats=formats, target="y")
    new = workbook([("soak", "b"), (timedelta(hours=2), 1), (timedelta(minutes=30), 2)])
    assert schema.read(save(new)).X[:, 0].tolist() == [1, 0]


@pytest.mark.parametrize("first", [0, 20])
def test_a_formula_without_a_value_is_named_if_its_column_is_used(load, first):
    rows = [("b", "ratio", "y"), *((at, at if at < first else "=A2*2", at + 0.5) for at in range(30))]
    with pytest.raises(InputError, match=f"'ratio' has a formula without a saved value in row {first + 2}"):
        load(workbook(rows))
    assert load(workbook(rows), drop=["ratio"]).data.features == ("b",)


def test_ordered_categories_keep_their_order_in_parquet(tmp_path):
    order, cells = ("low", "middle", "high"), ["high", "low", "middle"] * 4
    columns = {"y": np.arange(12) + 0.5}
    pd.DataFrame(columns | {"c": pd.Categorical(cells, order, ordered=True)}).to_parquet(tmp_path / "a")
    pl.DataFrame(columns | {"c": pl.Series(cells, dtype=pl.Enum(order))}).write_parquet(tmp_path / "b")
    for name in "ab":
        data = Dataset(tmp_path / name, "y").data
        assert data.framing.restore(data.X, data.features, data.levels, "codes")[:3, 0].tolist() == [2, 0, 1]
        assert data.framing.ordered == ("c",)
