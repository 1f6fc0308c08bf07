"""What a column's cells mean, and when that has to be asked."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.core.errors import InputError
from foldwise.tables import ReadOptions, read_table

NAN = np.nan


def read(cells, **options):
    return read_table(pl.DataFrame({"a": cells}), ReadOptions(**options)).column("a").checked().plain()


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        (["1,234", "5,5"], {}, [1.234, 5.5]),
        (["1,234", "5.5"], {}, [1234, 5.5]),
        (["1,234", "12"], {"decimal": "."}, [1234, 12]),
        (["1,234", "12"], {"decimal": ","}, [1.234, 12]),
        (["1.234", "12"], {}, [1.234, 12]),
        (["1.234.567", "12"], {}, [1234567, 12]),
        (["(1.5)", "2-", "１２", "1'200"], {}, [-1.5, -2, 12, 1200]),
        (["5%", "7.5 %"], {}, [5, 7.5]),
        (["$1,200.50", "$3"], {}, [1200.5, 3]),
        (["01", "12"], {}, [1, 12]),
        (["007", "120"], {}, ["007", "120"]),
        (["12345678901234567", "12345678901234568"], {}, ["12345678901234567", "12345678901234568"]),
        (["None", "NA", "Na"], {}, ["None", None, "Na"]),
        (["NA", "ZA"], {"literal": "NA"}, ["NA", "ZA"]),
        (["m", "M", "M", "F"], {}, ["M", "M", "M", "F"]),
        (["m", "M"], {"keep_case": True}, ["m", "M"]),
        (["AA", "Aa", "aa"], {}, ["AA", "Aa", "aa"]),
        (["TRUE", "false", ""], {}, [1, 0, NAN]),
        (["1", "2", "test"], {}, ["1", "2", "test"]),
        (["1", "2", "3+"], {"categorical": "A"}, ["1", "2", "3+"]),
        (["1", "2", "n.d."], {"missing": ["n.d."]}, [1, 2, NAN]),
        ([1.5, -9999.0], {}, [1.5, NAN]),
        ([1.5, -3.4028234663852886e38], {}, [1.5, NAN]),
        ([1.5, -999.0], {"missing": -999}, [1.5, NAN]),
        ([1.5, -999.0], {"literal": -999}, [1.5, -999]),
        (np.float32([1.5, -99.99]), {"missing": -99.99}, [1.5, NAN]),
        ([-99.0, -97.5, -80.0], {}, [-99, -97.5, -80]),
        (list(range(-1100, -900)), {}, list(range(-1100, -900))),
    ],
)
def test_values(cells, options, values):
    np.testing.assert_array_equal(read(cells, **options), values)


@pytest.mark.parametrize(
    ("cells", "options", "moments"),
    [
        (["01/02/2024"], {"date_order": "dmy"}, ["2024-02-01"]),
        (["01/02/2024"], {"date_order": "mdy"}, ["2024-01-02"]),
        (["01/02/2024", "1/13/2024", "2024-03-04"], {}, ["2024-01-02", "2024-01-13", "2024-03-04"]),
        (["3 Sept 2024", "Mar 2024", "2024-05", "NA"], {}, ["2024-09-03", "2024-03-01", "2024-05-01", "NaT"]),
        (
            ["2024-01-02T03:04:05Z", "2024-01-02T03:04:06Z"],
            {},
            ["2024-01-02T03:04:05", "2024-01-02T03:04:06"],
        ),
        (["2024-01-02T03:04:05.5-02:30"], {}, ["2024-01-02T05:34:05.5"]),
        (["13/1/2024 12:30 AM", "13/1/2024 1:30 pm"], {}, ["2024-01-13T00:30", "2024-01-13T13:30"]),
    ],
)
def test_dates(cells, options, moments):
    np.testing.assert_array_equal(read(cells, **options), np.array(moments, dtype="datetime64[us]"))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["12", "1,234"], "'1,234' in row 2.*--decimal"),
        (["1.5", "2.5", "3,5"], "'3,5' in row 3"),
        (["1", "dry", "3"], "'dry' in row 2.*--categorical a.*--missing dry"),
        (["1.5", "test", "3"], "'test' in row 2"),
        (["1", "10²", "3"], "'10²' in row 2"),
        (["5 mm", "3 cm", "4 mm"], "'3 cm' in row 2.*in 'mm'"),
        (["5%", "0.1", "7%"], "'5%' in row 1"),
        (["ND"] * 30 + [f"{at}.5" for at in range(15)], "'ND' in row 1"),
        ([3.0, -999.0, 4.0], "'-999' in row 2.*--missing=-999.*--literal=-999"),
        ([-12000.0, -9999.0, 400.0], "'-9999' in row 2"),
        ([3.0, 9999.0, 4.0], "'9999' in row 2"),
        ([-50.0] * 5 + [at / 4 for at in range(20)], "'-50' in row 1"),
        ([1.0, np.inf], "inf in row 2"),
        (["01/01/2024", "01/02/2024"], "'01/02/2024' in row 2.*--date-order dmy"),
        (["13/01/2024", "14/01/2024", "01/15/2024"], "'01/15/2024' in row 3"),
        (["2024-01-31", "2024-02-31"], "'2024-02-31' in row 2"),
        ([[1], [2]], "--drop a"),
    ],
)
def test_an_ambiguity_names_the_column_row_and_option(cells, message):
    with pytest.raises(InputError, match=f"Column 'a' .*{message}"):
        read(cells)


def test_rows_are_counted_as_in_a_spreadsheet(load):
    with pytest.raises(InputError, match="'dry' in row 7"):
        load("Title\n\na,y\n1,2\n\n3,4\ndry,5\n6,7\n")


def test_a_point_needs_evidence_in_a_semicolon_file(load):
    with pytest.raises(InputError, match=r"'1\.234' in row 2"):
        load("a;y\n1.234;1\n856;2\n")


def test_an_unclear_column_blocks_only_its_own_use(load):
    content = "when,a,b,y\n01/02/2024,1,1,1.5\n03/02/2024,dry,2,2.5\n04/02/2024,3,3,3.5\n"
    for options in ({"drop": "a"}, {"features": ["b"]}, {"groups": "a"}, {"id": "a"}):
        assert load(content, **options).data.features == ("b",)
    assert load(content, None).data.features == ("b", "y")
    with pytest.raises(InputError, match="--date-order"):
        load(content, drop="a", time="when")


def test_a_status_letter_is_left_off_a_number_but_not_off_a_label():
    flow = ["12.3E", "4.5", "6.25", "7 p", "1e2", "8.5", "9.5"]
    table = pl.DataFrame({"flow": flow, "plot": [f"{number}E" for number in range(7)]})
    dataset = fw.Dataset(table)
    assert dataset.data.X[:, 0].tolist() == [12.3, 4.5, 6.25, 7, 100, 8.5, 9.5]
    assert list(dataset.data.levels) == ["plot"] and "'E'" in " ".join(dataset.notes)


def test_a_time_of_day_may_be_written_with_points():
    table = pl.DataFrame({"when": ["31.01.2024 13.45", "01.02.2024 7.05.30"], "depth": [1.5, 2.5]})
    expected = np.array(["2024-01-31T13:45", "2024-02-01T07:05:30"], dtype="M8[us]")
    assert (fw.Dataset(table, time="when").data.time == expected).all()


@pytest.mark.parametrize(
    ("rows_of", "task"),
    [
        ({0: 78, 1: 7, 3: 1, 47: 1}, "regression"),
        ({0: 78, 1: 7, 2: 1}, "regression"),
        ({0: 200, 1: 30, 5: 4}, "regression"),
        ({0: 200, 1: 30, 2: 6}, "classification"),
        ({10: 50, 20: 40, 50: 2}, "classification"),
    ],
)
def test_a_few_whole_numbers_that_tail_off_are_counts(rows_of, task):
    beetles = np.repeat(list(rows_of), list(rows_of.values()))
    table = pl.DataFrame({"beetle": beetles, "height": np.linspace(0, 1, len(beetles))})
    assert fw.Dataset(table, "beetle").data.task == task
