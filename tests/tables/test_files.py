"""The same rows give the same Data, however they were saved."""

import csv
import io
import zipfile
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foldwise.core import limits
from foldwise.core.errors import InputError
from foldwise.tables import read_table
from foldwise.tables.files.layout import find_header
from foldwise.tables.options import ReadOptions
from foldwise.workflow.dataset import Dataset

NAMES = ["tag", "date", "site", "depth", "count", "wet", "y"]
ROWS = [
    [
        f"{at + 1:03d}",
        date(2021, 1, 1) + timedelta(9 * at),
        ["Baía", "None", "North reef"][at % 3],
        None if at == 4 else (at * 37 % 41 - 20) / 8,
        at * 97,
        at % 4 == 0,
        ["bare", "kelp"][at % 2],
    ]
    for at in range(40)
]
ROLES = {"target": "y", "id": "tag", "time": "date"}


def text(*, separator=",", cell=lambda value: value, names=NAMES, gap="", **dialect):
    out = io.StringIO()
    writer = csv.writer(out, delimiter=separator, lineterminator="\n", **dialect)
    writer.writerows([names, *([gap if each is None else cell(each) for each in row] for row in ROWS)])
    return out.getvalue()


def spelled(kind, spell):
    return lambda value: spell(value) if type(value) is kind else value


def with_line(position, line):
    lines = text().splitlines()
    return "\n".join([*lines[:position], line, *lines[position:]])


def aligned():
    rows = csv.reader(io.StringIO(text(gap="NA")))
    return "\n".join("".join(f"{cell:>14}" for cell in row) for row in rows)


COMMA = spelled(float, lambda value: str(value).replace(".", ","))
SAVED = {
    "tabs": text(separator="\t"),
    "bars": text(separator="|"),
    "decimal commas": text(separator=";", cell=COMMA),
    "quoted decimal commas": text(cell=COMMA),
    "thousands": text(cell=spelled(int, "{:,}".format)),
    "thousands points": text(
        separator=";", cell=lambda each: COMMA(spelled(int, lambda n: f"{n:,}".replace(",", "."))(each))
    ),
    "thousands spaces": text(cell=spelled(int, lambda n: f"{n:,}".replace(",", "\u202f"))),
    "typographic minus": text(cell=spelled(float, lambda value: str(value).replace("-", "−"))),
    "units in cells": text(cell=spelled(float, "{} m".format)),
    "quotes": text(quoting=csv.QUOTE_ALL),
    "quotes after spaces": text(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "stray spaces": text().replace(",", " , "),
    "aligned": aligned(),
    "commented header": "# A survey\n#\n# " + text(),
    "aligned under comments": "# A survey, of kelp\n# " + aligned(),
    "crlf": text().replace("\n", "\r\n"),
    "doubled cr": text().replace("\n", "\r\r\n"),
    "cr": text().replace("\n", "\r"),
    "cp1252": text().encode("cp1252"),
    "utf-16": text(separator="\t").encode("utf-16"),
    "bom": text(quoting=csv.QUOTE_ALL).encode("utf-8-sig"),
    "decomposed accents": text().replace("í", "i\u0301", 3),
    "title": 'The "big" survey, 2021\n\n' + text(),
    "sep line": "sep=;\n" + text(separator=";"),
    "group names": "Who,,Where,,What,,\n" + text(),
    "units row": with_line(1, ",,,m,n,,"),
    "gap under the header": with_line(1, ""),
    "empty row": with_line(9, ",,,,,,"),
    "comment among rows": with_line(9, "# new observer"),
    "total and footnote": text() + "Total,,,12.5,75660,,\n\nCounts are per transect, at low tide\n",
    "trailing separators": text().replace("\n", ",\n"),
    "capital names": text(names=[name.upper() + " " for name in NAMES]),
    "capital labels": text().replace("kelp", "Kelp", 3).replace("bare", "bare.", 1),
    **{f"gap {gap}": text(gap=gap) for gap in ("NA", "n/a", "#DIV/0!", "-", ".", "-9999", "NaN")},
    **{
        f"dates {spelling}": text(cell=spelled(date, lambda day, spelling=spelling: day.strftime(spelling)))
        for spelling in (
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d.%m.%Y",
            "%d-%b-%y",
            "%B %d, %Y",
            "%Y%m%d",
            "%Y/%m/%d 0:00",
        )
    },
    "serial dates": text(cell=spelled(date, lambda day: (day - date(1899, 12, 30)).days)),
}


@pytest.fixture(scope="module")
def clean():
    return Dataset(pl.DataFrame(ROWS, schema=NAMES, orient="row"), **ROLES).data


def test_the_clean_table_holds_its_values(clean):
    assert clean.features == ("site", "depth", "count", "wet")
    assert (clean.levels, clean.classes) == ({"site": ("Baía", "None", "North reef")}, ("bare", "kelp"))
    np.testing.assert_array_equal(clean.X[3:5], [[0, 1.125, 291, 0], [1, np.nan, 388, 1]])
    assert clean.time[1] == np.datetime64("2021-01-10")


@pytest.mark.slow
@pytest.mark.parametrize("way", SAVED)
def test_text_files(way, save, clean, assert_same):
    dataset = Dataset(save(SAVED[way]), **ROLES)
    assert_same(dataset.data, clean)
    assert (dataset.rows_read, dataset.ids[6]) == (40, "007")


def workbook(path, sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


def test_whole_numbers_in_a_workbook_stay_whole(tmp_path):
    workbook(
        tmp_path / "a.xlsx", {"Data": [["id", "mass", "huge"], [1, 2.0, 1e20], [2, 2.5, 1], [None, 3, 2]]}
    )
    assert read_table(tmp_path / "a.xlsx").frame.write_csv().split()[1:3] == ["1,2.0,1e+20", "2,2.5,1.0"]


def test_workbooks_parquet_and_pandas(tmp_path, clean, assert_same):
    table = [
        ["A title"],
        [],
        *([None, *row] for row in [NAMES, *ROWS]),
        [],
        [None, "Grey cells are doubtful"],
    ]
    workbook(tmp_path / "a.xlsx", {"About": [["Read me"]], "Data": table, "Other": [["a", "b"], [1, 2]]})
    pl.DataFrame(ROWS, schema=NAMES, orient="row").write_parquet(tmp_path / "a [1].parquet")
    frame = pd.DataFrame(ROWS, columns=NAMES)
    typed = frame.convert_dtypes().astype({"site": "category", "date": "datetime64[ns]"})
    for source in (tmp_path / "a.xlsx", tmp_path / "a [1].parquet", frame, typed):
        assert_same(Dataset(source, **ROLES).data, clean)
    assert Dataset(frame, **ROLES).data.framing.kind == "pandas"
    for sheet in ("other", 3, "3"):
        assert Dataset(tmp_path / "a.xlsx", sheet=sheet).data.features == ("a", "b")
    with pytest.raises(InputError, match=r"no column 'b'.*Read sheet 'Data'.*--sheet"):
        Dataset(tmp_path / "a.xlsx", "b")
    with pytest.raises(InputError, match="did you mean 'Data'"):
        Dataset(tmp_path / "a.xlsx", sheet="Dta")


def test_a_cell_merged_down_rows_belongs_to_each(tmp_path):
    book = workbook(tmp_path / "a.xlsx", {"s": [["site", "y"], ["a", 1.5], [None, 2.5], ["b", 3.5]]})
    book["s"].merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    assert Dataset(tmp_path / "a.xlsx", "y", groups="site").data.groups.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ('"a" "y"\n"1" 0.5 "p q"\n"2" 1.5 "r"\n', ("row_name", "a", "y"), 2),
        (",a\n1,0.5\n2,1.5\n", ("row_name", "a"), 2),
        ("#,a,y\n1,0.5,2\n2,1.5,3\n", ("#", "a", "y"), 2),
        ("colour,y\n#ff0000,1\n#00ff00,2\n#0000ff,3\n", ("colour", "y"), 3),
        ("site,2001,2002\na,1,2\nb,3,4\n", ("site", "2001", "2002"), 2),
        ("1.5,2,a\n2.5,3,b\n3.5,1,a\n", ("column_1", "column_2", "column_3"), 3),
        ("a,a,y\n1,2,3\n4,5,6\n", ("a", "a_2", "y"), 2),
        ("soil,y\nclay,yes\nsand,no\n", ("soil", "y"), 2),
        ("y\n1\n2\n3\n", ("y",), 3),
        ("Exported,today\nRows,2\n\na,y\n1,2\n3,4\n", ("a", "y"), 2),
        ("a,y\n1,2\nNA,NA\n" + "1.5,NA\n" * 30, ("a", "y"), 32),
        ("kind,y\ntotal,1\npart,2\ntotal,3\n", ("kind", "y"), 3),
        ("site,a,y\np,1,2\nq,3,4\nr,,\n", ("site", "a", "y"), 3),
        ('size,y\n5" pipe,1\nnone,2\n6" pipe,3\n', ("size", "y"), 3),
        ('note,y\n"two\nlines",1\nx,2\n', ("note", "y"), 2),
        ("a,b,y\n1,2\n3,4,5\n6,7,8\n", ("a", "b", "y"), 3),
        ("a;y\n1,5;2,5\n3,5;4,5\n", ("a", "y"), 2),
        ("tags,y\na;b,1\nc;d,2\ne;f,3\n", ("tags", "y"), 3),
    ],
)
def test_layouts(save, content, names, rows):
    table = read_table(save(content))
    assert (table.names, len(table)) == (names, rows)


def test_a_first_row_of_words_is_not_taken_for_units(load):
    content = "tag,a,b,y\ns1,ND,ND,p\ns2,1,2,q\ns3,3,4,r\ns4,5,6,s\ns5,7,8,t\n"
    assert load(content, missing="ND").rows_read == 5
    with pytest.raises(InputError, match="'ND' in row 2"):
        load(content.replace("s2,1", "s2,ND"))


def test_options_overrule_the_layout(load):
    assert load("400,410,420\n1,2,3\n4,5,6.5\n", "420", header=1).data.features == ("400", "410")
    assert load("a:y\n1:2.5\n3:4\n", separator=":").data.y.tolist() == [2.5, 4]
    assert load("a,y\nŁeba,1\nb,2\n".encode("cp1250"), encoding="cp1250").data.levels["a"] == ("b", "Łeba")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("\n ,\n", "empty"),
        ("a,y\n", "no rows"),
        ("a,y\n1,2\n3,4,5\n6,7\n", "Row 3 has more cells than the 2"),
        ("a,y\n" + "1,2\n" * 700 + "3,4,5\n6,7\n", "Row 702 has more cells"),
        ('a,y\n1,2\n"3,4\n5,6\n', "Row 3 can't be split"),
        ("a b y\n1 2 3\n4 5\n6 7 8\n9 1 2\n", "Row 3 has fewer than 3 cells"),
        ("a,y\nabout 3,p\n2,q\n3,p\n4,q\n", "'about 3' in row 2"),
        (b"\x1f\x8b\x08\x00" + bytes(range(256)), "damaged or cut short"),
        (b"PK\x03\x04 cut short", "can't be opened as a workbook"),
        (b"PAR1 cut short", "damaged Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_broken_files_are_refused_with_the_cause(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


def test_wrong_paths_and_options(tmp_path, load):
    for source, message in [
        (tmp_path / "no.csv", "no file"),
        (tmp_path, "can't be read"),
        ([1], "from_arrays"),
    ]:
        with pytest.raises(InputError, match=message):
            Dataset(source)
    for options, message in [
        ({"encoding": "klingon"}, "no encoding"),
        ({"encoding": "utf-8"}, "not utf-8 text"),
        ({"sheet": "x"}, "not a workbook"),
        ({"decimal": ";"}, "--decimal"),
        ({"header": 9}, "Row 9"),
        ({"group": "a"}, "did you mean 'groups'"),
    ]:
        with pytest.raises(InputError, match=message):
            load("a,y\né,1\nb,2\n".encode("cp1252"), **options)


def test_tables_past_a_limit_are_refused(tmp_path, load, monkeypatch):
    with pytest.raises(InputError, match="20,001 columns"):
        load(",".join(["a"] * 20_001))
    with pytest.raises(InputError, match="20,000,001 rows"):
        load(b"y\n" + b"1\n" * 20_000_001)
    book = workbook(tmp_path / "far.xlsx", {"s": [["a", "y"], [1, 2]]})
    book["s"]["XFD1048576"] = 1
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="limit"):
        Dataset(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", limits.Limit(1000, "bytes when unpacked", "save as CSV"))
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", " " * 5000)
    with pytest.raises(InputError, match="5,000 bytes when unpacked"):
        Dataset(tmp_path / "big.xlsx")
    monkeypatch.setattr(limits, "CELLS", limits.Limit(5, "cells", "use fewer"))
    with pytest.raises(InputError, match="6 cells"):
        load("a,y\n1,2\n3,4\n5,6\n")


ODD = ["007", "1.234", "1,234", "2,5", "2.5", "NA", "-", "", " 3", "x", "1e3", "inf", "-9999", "9" * 17, "+4"]


@given(
    usual=st.sampled_from(["12", "1.25", "1,25"]),
    odd=st.lists(st.sampled_from(ODD), max_size=2),
    gap=st.booleans(),
)
def test_parsing_while_reading_equals_reading_the_text(tmp_path_factory, usual, odd, gap):
    cells = ["NA" if gap else usual] + [usual] * 600 + odd + [usual] * 900
    path = tmp_path_factory.mktemp("typed") / "a.csv"
    path.write_text("a;b\n" + "".join(f"{cell};{at}\n" for at, cell in enumerate(cells)))
    fast, plain = (read_table(path, verbatim=each).column("a") for each in (False, True))
    assert (fast.kind, fast.levels, fast.problem) == (plain.kind, plain.levels, plain.problem)
    np.testing.assert_array_equal(fast.values, plain.values)


@pytest.mark.parametrize(
    ("name", "options", "rows", "column", "first"),
    [
        ("messy/gbif_lepidoptera_tabs.csv", {}, 203, "decimalLatitude", [50.84, 50.98]),
        ("messy/butterflies_semicolon_decimal_comma.txt", {}, 5255, "lon", [3.5316, 3.5316]),
        ("messy/inboveg_latin1.txt", {}, 372, "Elucidation", ["2,85", "4,00"]),
        ("messy/survey_title_row.xlsx", {}, 19, "Weight", [np.nan, 44]),
        ("messy/flux_tharandt_9999.txt", {}, 17520, "NEE", [-1.21, 1.72, np.nan]),
        ("messy/noaa_co2_mm_mlo.txt", {"missing": -99.99}, 719, "column_4", [315.71, 317.45, 317.5, np.nan]),
        ("messy/doubs_env_rownames.csv", {}, 30, "das", [0.3, 2.2]),
        ("sakura_raw.csv", {"missing": -50}, 1180, "temperature", [np.nan]),
    ],
)
def test_files_from_the_field(shared, name, options, rows, column, first):
    dataset = Dataset(shared / "data" / name, **options)
    assert dataset.rows_read == rows
    np.testing.assert_array_equal(dataset.data.columns[column][: len(first)], first)


def test_a_mostly_empty_table_may_have_its_names_in_a_comment():
    header = find_header([["#survey", ""], ["#plot", ""], ["", "2"]], ReadOptions(), every_row=False)
    assert header.names == ("plot", "") and header.start == 2
