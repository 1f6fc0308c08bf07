"""Files as loggers, weather stations and field notebooks write them."""

import csv
import json
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from foldwise.core.errors import InputError
from foldwise.tables import ReadOptions, Schema, read_table, write_table
from foldwise.workflow.dataset import Dataset

THIS_YEAR = date.today().year
SEASON = [date(2021, 4, 8) + timedelta(3 * at) for at in range(60)]


def summers(first, last):
    return [date(year, 6, 15) for year in range(first, last + 1)]


def dated(days, spelling):
    return "date,a,y\n" + "".join(f"{day:{spelling}},{at % 7},{at}.5\n" for at, day in enumerate(days))


def stored(dataset):
    return Schema.from_dict(json.loads(json.dumps(dataset.training().schema.to_dict())))


@pytest.mark.parametrize(
    ("days", "spelling", "options"),
    [
        (SEASON, "%y.%m.%d", {"date_order": "ymd"}),
        (SEASON, "%y-%b-%d", {"date_order": "ymd"}),
        (SEASON, "%d.%m.%y", {}),
        (SEASON, "%m/%d/%y", {}),
        (summers(1995, 2010), "%y/%m/%d", {}),
        (summers(1955, 2014), "%d-%b-%y", {}),
        (summers(1955, 2014), "%d/%m/%y", {}),
        (summers(1970, 1971) + summers(2023, 2024), "%d-%b-%y", {}),
        (summers(1905, 1985), "%d-%b-%y", {"first_year": 1900}),
        (summers(2020, 2090), "%d-%b-%y", {"first_year": 2000}),
        ([date(1960, 2, 29), date(2000, 2, 29)], "%d-%b-%y", {}),
    ],
)
def test_two_digit_years(load, days, spelling, options):
    time = load(dated(days, spelling), time="date", **options).data.time
    np.testing.assert_array_equal(time, np.array(days, dtype="datetime64[us]"))


@pytest.mark.parametrize(
    ("days", "spelling", "message"),
    [
        (SEASON, "%y.%m.%d", "'21.04.08' in row 2.*--date-order dmy.*--date-order ymd"),
        (SEASON[:1] * 5, "%y.%m.%d", "--date-order ymd"),
        (summers(2001, 2020), "%d.%m.%y", "the day or the year first"),
        (summers(2001, 2020), "%d-%b-%y", "the day or the year first"),
        (summers(THIS_YEAR - 39, THIS_YEAR + 2), "%d-%b-%y", f"--first-year {THIS_YEAR - 39}"),
        (summers(THIS_YEAR - 109, THIS_YEAR - 60), "%d-%b-%y", f"--first-year {THIS_YEAR - 109}"),
    ],
)
def test_two_digit_years_that_read_two_ways(load, days, spelling, message):
    with pytest.raises(InputError, match=message):
        load(dated(days, spelling), time="date")


def test_an_impossible_day_does_not_put_the_year_first(load):
    with pytest.raises(InputError, match=r"'31\.04\.21' in row 2"):
        load(dated(SEASON, "%d.%m.%y").replace("08.04.21", "31.04.21"), time="date")


@pytest.mark.parametrize(
    ("days", "spelling", "options", "new"),
    [
        (SEASON, "%y.%m.%d", {"date_order": "ymd"}, date(2022, 3, 4)),
        (SEASON, "%d.%m.%y", {}, date(2022, 3, 4)),
        (SEASON, "%d.%m.%y", {}, date(1998, 3, 4)),
        (SEASON, "%d.%m.%y", {}, date(THIS_YEAR + 3, 3, 4)),
        (summers(1995, 2010), "%y/%m/%d", {}, date(2011, 3, 4)),
        (summers(1955, 2014), "%d-%b-%y", {}, date(1958, 3, 4)),
        (summers(1905, 1985), "%d-%b-%y", {"first_year": 1900}, date(1910, 3, 4)),
    ],
)
def test_new_and_test_dates_are_read_as_in_training(load, save, days, spelling, options, new):
    dataset = load(dated(days, spelling), features=["date"], **options)
    schema, path = stored(dataset), save(dated([new] * 2, spelling), "new.csv")
    for rows in (schema.read(path), dataset.read_test_table(path).read_as(schema)):
        assert rows.X[:, 0].tolist() == [(new - date(1970, 1, 1)).days] * 2


def test_sealed_years_stay_after_the_training_years(load):
    days = summers(1955, 2014)
    dataset = load(dated(days, "%d-%b-%y"), time="date")
    sealed = dataset.read_as(dataset.training(np.arange(12)).schema, np.arange(12, 60))
    np.testing.assert_array_equal(sealed.time, np.array(days[12:], dtype="datetime64[us]"))


@pytest.mark.parametrize("spelling", ["{:02}.00.00", "{:02}.15.30", "{}:30"])
def test_times_of_day_are_not_dates(load, spelling):
    content = "Time,y\n" + "".join(f"{spelling.format(at % 24)},{at}.5\n" for at in range(48))
    dataset = load(content)
    assert len(dataset.data.levels["Time"]) == 24 and not dataset.notes
    with pytest.raises(InputError, match="holds times of day"):
        load(content, time="Time")


def logger(more):
    rows = [
        ["TOA5", "Site1", "CR1000X", "1234", "Std.06", "CPU:met.CR1X", "5678", "Hourly"],
        ["TIMESTAMP", "RECORD", "AirT", "RH", "SoilT", *(f"V({at})" for at in range(more))],
        ["TS", "RN", "Deg C", "%", "Deg C", *["mV"] * more],
        ["", "", "Avg", "Smp", "Avg", *["Avg"] * more],
    ]
    head = "".join(",".join(f'"{cell}"' for cell in row) + "\r\n" for row in rows)
    return head + "".join(
        f'"{day} 00:00:00",{at},{at}.25,{90 - at},{at}.5'
        + ',"NAN"' * more * (at == 0)
        + ",1.5" * more * (at > 0)
        + "\r\n"
        for at, day in enumerate(SEASON)
    )


@pytest.mark.parametrize("more", [0, 3, 5])
def test_several_rows_of_labels(save, more):
    path = save(logger(more))
    dataset = Dataset(path, "SoilT", time="TIMESTAMP")
    assert dataset.data.y.tolist() == [at + 0.5 for at in range(60)]
    assert (dataset.table.units["AirT"], dataset.table.units["RH"]) == ("Deg C", "%")
    np.testing.assert_array_equal(stored(dataset).read(path).X[:, 0], np.arange(60) + 0.25)


def station(rows):
    return (
        "Exampleton\nGrid 400000E 200000N, Lat 53.4; 60 m above the sea\nA star follows an estimate.\n"
        "   yyyy  mm   tmax    rain     sun\n"
        "              degC      mm   hours\n"
        + "".join(
            f"   {2000 + at // 12}{at % 12 + 1:4}{at / 2:7}{'*' if at % 9 == 0 else ' '}{at + 0.5:7}"
            + ("     ---" if at < 6 else f"{at:8}#")
            + ("  Provisional\n" if at >= rows - 3 else "\n")
            for at in range(rows)
        )
    )


@pytest.mark.parametrize("rows", [60, 700])
def test_flags_and_remarks_in_aligned_text(load, rows):
    dataset = load(station(rows), "tmax", time="yyyy")
    assert dataset.table.names == ("yyyy", "mm", "tmax", "rain", "sun")
    assert dataset.table.units == {"tmax": "degC", "rain": "mm", "sun": "hours"}
    np.testing.assert_array_equal(dataset.data.y, np.arange(rows) / 2)
    np.testing.assert_array_equal(dataset.data.X[5:7, 2], [np.nan, 6])
    assert all(word in " ".join(dataset.notes) for word in ("'Provisional'", "'*'", "'#'"))


@pytest.mark.parametrize("row", ["sandy 3 4 5", "sandy 3 4 cm", "sandy loam 3 4"])
def test_other_cells_past_the_names_are_refused(load, row):
    with pytest.raises(InputError, match="Row 3 has more cells"):
        load(f"soil a y\nclay 1 2\n{row}\n" + "clay 5 6\n" * 9)


def test_a_unit_on_some_numbers(load):
    weights = [30 + at % 23 for at in range(60)]
    content = "a,y\n" + "".join(f"{at},{each}{'g' * (at % 10 == 0)}\n" for at, each in enumerate(weights))
    assert load(content).data.y.tolist() == weights
    with pytest.raises(InputError, match=r"'0\.04kg' in row 2"):
        load(content.replace("g\n", "\n").replace("0,30", "0,0.04kg", 1))


def measurements(heading, cell, count=2):
    return f"{heading}\n" + "".join(f"{cell if at < count else 30 + at},{at}.5\n" for at in range(40))


@pytest.mark.parametrize("count", [2, 40])
@pytest.mark.parametrize("heading", ["depth (mm),y", "depth [mm],y", "depth_mm,y", "depth (millimetres),y"])
def test_a_cell_in_another_unit_than_its_name_is_refused(load, heading, count):
    with pytest.raises(InputError, match=r"'40cm' in row 2.*as its heading says"):
        load(measurements(heading, "40cm", count))


def test_a_cell_in_another_unit_than_the_row_of_units_is_refused(load, save):
    with pytest.raises(InputError, match=r"'40cm' in row 3.*in 'mm'"):
        load(measurements("depth,y\nmm,g", "40cm"))
    schema = stored(load(measurements("depth,y\nmm,g", "40mm")))
    with pytest.raises(InputError, match=r"'40mm' in row 3.*in 'cm'"):
        schema.read(save(measurements("depth,y\ncm,g", "40mm"), "new.csv"))


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("depth,y\nmetres,g", "m"),
        ("air,y\nDeg C,g", "°C"),
        ("rain (mm/day),y", "mm"),
        ("area (m²),y", "m2"),
        ("volume (mL),y", "ml"),
        ("air (min),y", "°C"),
        ("snow_2_m,y", "cm"),
        ("cover_m,y", "g"),
        ("depth (dry),y", "cm"),
    ],
)
def test_a_unit_that_the_heading_allows(load, heading, unit):
    assert load(measurements(heading, f"40{unit}")).data.X[:3, 0].tolist() == [40, 40, 32]


@pytest.mark.parametrize(
    ("header", "row", "names"),
    [
        ("a,tags,y", "{0},p;q,{0}.5", ("a", "tags", "y")),
        ("a,tag;tag,y", "{0},p;q,{0}.5", ("a", "tag;tag", "y")),
        ("tags,kind", "p;q,r", ("tags", "kind")),
        ("Survey\na,tags,y", "{0},p|q,{0}.5", ("a", "tags", "y")),
        ("site;depth, m", "p;{0},5", ("site", "depth, m")),
        ("Survey, 2021\nsite;depth", "p;{0},5", ("site", "depth")),
        ("name, first;a;y", "Ng, J;{0};2", ("name, first", "a", "y")),
    ],
)
def test_two_separators_in_every_line(save, header, row, names):
    table = read_table(save("\n".join([header, *map(row.format, range(60))])))
    assert (table.names, len(table)) == (names, 60)


@pytest.mark.parametrize("cell", ["word, " * 33_334, "a line; of words\n" * 12_000], ids=["line", "lines"])
@pytest.mark.parametrize("before", [1, 40])
def test_a_very_long_cell(save, cell, before):
    limit = csv.field_size_limit()
    table = read_table(save("note,y\n" + "a,1\n" * before + f'"{cell}",2\n' + "b,3\n" * 30))
    assert (len(table), table.frame["note"][before]) == (before + 31, cell)
    assert csv.field_size_limit() == limit


def test_a_code_page_is_named_with_a_word_to_check(load):
    content = "town,y\nŁódź,1.5\nOpole,2.5\n"
    (note,) = load(content.encode("cp1250")).notes
    assert all(part in note for part in ("Windows-1252", "'£ódŸ'", "--encoding cp1250"))
    for dataset in (load(content.encode("cp1250"), encoding="cp1250"), load(content)):
        assert (dataset.data.levels["town"], dataset.notes) == (("Opole", "Łódź"), ())


def test_arrow_dates():
    frame = pd.DataFrame({"date": pd.array([*SEASON[:2], None], dtype="date32[pyarrow]"), "y": [0.5, 1, 2]})
    assert Dataset(frame, "y", time="date").data.time.astype("datetime64[D]").tolist() == SEASON[:2]


@pytest.mark.parametrize("name", ["^a.*$", "*"])
@pytest.mark.parametrize("cells", [["1.5", "2.5"], ["p", "=q"], ["1,5", "2,5"]])
@pytest.mark.parametrize("separator", [";", " "])
def test_a_name_is_never_a_pattern(save, tmp_path, assert_same, name, cells, separator):
    rows = "".join(f"{at};{at * at};{cells[at % 2]}\n" for at in range(40))
    plain = Dataset(save(f"y;ab;c\n{rows}", "plain.csv"), "y").data
    path = save(f"y;ab;{name}\n{rows}".replace(";", separator))
    for source in (path, read_table(path).frame):
        schema = stored(Dataset(source, "y"))
        np.testing.assert_array_equal(schema.read(source).X, plain.X)
    for out in (tmp_path / "out.csv", tmp_path / "out.parquet"):
        write_table(schema.open(path), {"p": np.arange(40)}, out)
        np.testing.assert_array_equal(schema.read(out).X, plain.X)


TRAINING, NEW = "temp,rain,y\n15.3,834,120.9\n13.2,939,100.5\n", "temp,rain\n{}\n10,800\n12,700\n"


@pytest.mark.parametrize("above", ["", "C,mm\n"])
@pytest.mark.parametrize("words", ["dry,lost", "dry,", "n/d,in repair"])
def test_a_first_new_row_of_words_is_never_skipped(load, save, above, words):
    schema, path = stored(load(TRAINING)), save(NEW.format(above + words), "new.csv")
    for read in (schema.read, schema.open):
        with pytest.raises(InputError, match=f"'temp' has '{words[:3]}' in row {2 + bool(above)}"):
            read(path)
    X = schema.read(path, ReadOptions(missing=words.split(","))).X
    np.testing.assert_array_equal(X[:, 0], [np.nan, 10, 12])


def test_a_first_test_row_of_words_is_never_skipped(load, save):
    with pytest.raises(InputError, match="'dry' in row 2"):
        load(TRAINING).read_test_table(save(TRAINING.replace("y\n", "y\ndry,lost,gone\n"), "test.csv"))


@pytest.mark.parametrize("units", ["°C,mm", "Deg C,mm/day", "(warmth),(wetness)", "K,kg m-2"])
def test_units_in_a_new_table_are_skipped(load, save, units):
    assert stored(load(TRAINING)).read(save(NEW.format(units), "new.csv")).X.tolist() == [
        [10, 800],
        [12, 700],
    ]


def test_dashes_for_units_are_no_row(load):
    assert load(TRAINING.replace("y\n", "y\n-,-,-\n")).rows_read == 2


def test_day_numbers_under_another_name_get_a_note():
    frame = pl.DataFrame({"seen": [43891.25, 43894.5], "y": [0.5, 1.5]})
    assert "day numbers" in Dataset(frame, "y").notes[0]
    assert Dataset(frame.rename({"seen": "date seen"}), "y").data.features == ()
