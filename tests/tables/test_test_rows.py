"""Test rows have no say in how the training rows are read, and are read like them."""

import numpy as np
import polars as pl
import pytest

from foldwise.core.errors import InputError
from foldwise.tables.cells import meaning
from foldwise.workflow.dataset import Dataset

NAMES = ["count", "depth", "rain", "soil", "wet", "day", "site", "y"]
ODD = [
    "050",
    "6",
    "2.5",
    "2,5",
    "1,234",
    "Yes",
    "CLAY",
    "7 mm",
    "7 cm",
    "-9999",
    "NA",
    "-",
    "x",
    "01/02/2024",
    "9" * 17,
]


def survey(rows, target):
    labels = {"rating": "12345", "answer": ["yes", "no"], "amount": [str(7 * at) for at in range(rows)]}[
        target
    ]
    soils, flags = ["clay", "sand", "Sand"], ["TRUE", "false"]

    def row(at):
        predictors = [str(at * 7 % 90), f"{at % 13}.25", f"{at + 800} mm", soils[at % 7 % 3], flags[at % 2]]
        return [*predictors, f"{at % 28 + 1}/03/2024", str(at % 11), labels[at % len(labels)]]

    return [row(at) for at in range(rows)]


def as_text(rows):
    return pl.DataFrame(rows, schema=NAMES, orient="row").write_csv()


@pytest.mark.slow
@pytest.mark.parametrize("target", ["rating", "answer", "amount"])
def test_rewriting_the_test_rows_changes_nothing_in_the_training_rows(load, assert_same, monkeypatch, target):
    monkeypatch.setattr(meaning, "_SAMPLE_ROWS", 8)
    rng, rows, compared = np.random.default_rng(0), survey(60, target), 0
    roles = {"groups": "site", "features": NAMES[:6]}
    for _ in range(40):
        train = np.sort(rng.permutation(60)[:45])
        edited = [list(row) for row in rows]
        column, cell = rng.integers(len(NAMES)), str(rng.choice(ODD))
        for row in rng.permutation(np.delete(np.arange(60), train))[: rng.choice([1, 15])]:
            edited[row][column] = cell
        alone = load(as_text([rows[at] for at in train]), **roles).training()
        try:
            dataset = load(as_text(edited), **roles)
        except InputError as error:
            assert f"{NAMES[column]!r}" in str(error) and " in row " in str(error)
            continue
        if len(dataset) == 60:
            beside, compared = dataset.training(train), compared + 1
            assert_same(beside.data, alone.data)
            assert (beside.schema, beside.notes) == (alone.schema, alone.notes)
            assert_same(dataset.read_as(beside.schema, train), alone.data)
    assert compared >= 10


def divided(dataset, test_rows=1):
    rows = np.arange(len(dataset))
    training = dataset.training(rows[:-test_rows])
    return training.data, dataset.read_as(training.schema, rows[-test_rows:])


@pytest.mark.parametrize("rows", [40, 300])
def test_a_padded_number_in_a_test_row_is_a_number(load, rows):
    train, test = divided(load("a,y\n" + "".join(f"{at},{3 * at}\n" for at in range(rows)) + "050,060\n"))
    assert (train.features, train.levels, train.task) == (("a",), {}, "regression")
    assert (test.X.tolist(), test.y.tolist()) == ([[50]], [60])


@pytest.mark.parametrize(
    ("labels", "sealed", "options", "classes", "y"),
    [
        ([1, 2, 3, 4, 5] * 8, [6], {}, (1, 2, 3, 4, 5, 6), [5]),
        (["yes", "no"] * 2, ["Yes"] * 3, {}, ("no", "yes"), [1] * 3),
        (["yes", "no"] * 2, ["maybe", "Maybe"], {"positive": "no"}, ("no", "yes", "Maybe"), [2, 2]),
        ([True, False] * 2, ["maybe", "TRUE"], {}, (False, True, "maybe"), [2, 1]),
        ([0, 1] * 2, [0.5], {}, (0, 1, 0.5), [2]),
        ([0, 1] * 2, ["001"], {}, (0, 1), [1]),
    ],
)
def test_test_rows_change_neither_the_task_nor_the_classes(load, labels, sealed, options, classes, y):
    values = [*labels, *sealed]
    table = load("a,y\n" + "".join(f"{at},{each}\n" for at, each in enumerate(values)), **options)
    for dataset in (table, Dataset.from_arrays(np.arange(len(values)), values, **options)):
        train, test = divided(dataset, len(sealed))
        assert repr(train.classes) == repr(tuple(sorted(set(labels))))
        assert train.positive == test.positive == (0 if options else 1)
        assert (repr(test.classes), test.y.tolist()) == (repr(classes), y)


def test_a_third_class_in_the_training_rows_rules_out_a_positive_one(load):
    with pytest.raises(InputError, match="needs two classes"):
        load("a,y\n1,p\n2,q\n3,r\n", positive="p").training()


def test_test_rows_settle_no_ambiguity(load):
    dataset = load("a,day,y\n1,01/02/2024,0.5\n2,02/02/2024,1.5\n3,13/02/2024,2.5\n", time="day")
    with pytest.raises(InputError, match=r"'01/02/2024' in row 2.*--date-order"):
        dataset.training(np.arange(2))


def test_a_sealed_cell_that_does_not_fit_is_refused_by_its_row(load):
    with pytest.raises(InputError, match="'a' has 'x' in row 4"):
        divided(load("a,y\n1,0.5\n2,1.5\nx,2.5\n007,3.5\n"), 2)


def test_cells_that_cannot_differ_are_parsed_once(load, monkeypatch):
    dataset = load("a,y\n" + "".join(f"{at} mm,{at}.5\n" for at in range(9000)))
    sizes, parse = [], meaning.parse_numbers
    monkeypatch.setattr(
        meaning, "parse_numbers", lambda text, **more: sizes.append(len(text)) or parse(text, **more)
    )
    assert dataset.training(np.arange(8000)).data.X[:, 0].tolist() == list(range(8000))
    assert sizes == [1000]


TRAINING = (
    "rain;cover;day;site;w;y\n1.434 mm;1;13/01/2024;North;1,5;1,5\n939 mm;2;14/01/2024;South;2;1.200\n"
    "255;2;15/01/2024;North;2;3\n"
)
ROLES = {"categorical": "cover", "time": "day", "groups": "site", "weights": "w", "missing": 255}


def test_a_test_table_is_read_with_the_training_tables_habits(load, save):
    dataset = load(TRAINING, **ROLES)
    content = "rain;cover;day;site;w;seen\n1.300;02;01/02/2024;SOUTH;1;1.100\n"
    content += "255;7;02/02/2024;East;3;2\n1;1;;;1;255\n"
    table = dataset.read_test_table(save(content, "test.csv"), "seen", None)
    data = table.read_as(dataset.training().schema)
    np.testing.assert_array_equal(data.X, [[1300, 1], [np.nan, 2]])
    assert (data.y.tolist(), data.weights.tolist(), data.groups.tolist()) == ([1100, 2], [1, 3], [1, 2])
    assert data.time[0] == np.datetime64("2024-02-01")
    assert table.group_labels.tolist() == ["South", "East"]
    with pytest.raises(InputError, match=r"'130 cm' in row 2.*'mm'"):
        dataset.read_test_table(save(content.replace("1.300", "130 cm"), "test.csv"), "seen", None)


def test_a_test_dataset_made_by_hand_is_read_again(load):
    schema = load(TRAINING, **ROLES).training().schema
    assert load("rain,cover,y\n1.300,2,5\n1.250,1,6\n").read_as(schema).X.tolist() == [[1300, 1], [1250, 0]]
    with pytest.raises(InputError, match="Row 3 lacks a target"):
        load("rain,cover,y\n1,2,5\n2,1,255\n").read_as(schema)
    with pytest.raises(InputError, match="no target"):
        load("rain,cover,y\n1,2,5\n2,1,6\n", None).read_as(schema)


def test_columns_as_numbers(load):
    content = (
        "note,b,day,site,y,a,more\nx,1,1970-01-02,7,q,u,1\n,2,1970-01-03,8,,v,2\n1,dry,1970-01-05,9,p,v,3\n"
    )
    dataset = load(content, features=["a"], groups="site", time="day")
    found = dataset.columns_as_numbers(others=2)
    assert {name: (values.tolist(), labels) for name, (values, labels) in found.items()} == {
        "y": ([1, 0], ("p", "q")),
        "a": ([0, 1], ("u", "v")),
        "site": ([7, 9], None),
        "day": ([1, 4], None),
        "note": ([1, 0], ("1", "x")),
        "b": ([0, 2], ("1", "2", "dry")),
    }
    assert list(found) == ["y", "a", "site", "day", "note", "b"]
    X = np.array([[1.0], [2]])
    arrays = Dataset.from_arrays(X, [3, 8], groups=[7.0, 9], columns={"fold": ["b", "a"]})
    found = arrays.columns_as_numbers()
    assert [values.tolist() for values, _ in found.values()] == [[3, 8], [1, 2], [7, 9], [1, 0]]
    assert np.shares_memory(found["x0"][0], X)
    assert arrays.group_labels.tolist() == dataset.group_labels.tolist() == ["7", "9"]
