"""Any edit of a table either keeps each sealed row sealed, or is refused."""

from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw
from foldwise.core.notes import Note
from foldwise.store.seal import TEST, TRAIN
from foldwise.workflow.dividing import TestRequest as Request
from foldwise.workflow.dividing import divide

N = 90
PREDICTORS = ["depth", "cover", "soil"]


def holding(seal):
    """A study that holds this seal, and no selection."""
    return SimpleNamespace(seal=lambda: seal, positive=None)


def table_of(seed, *, classes, sort):
    """`truth` says which row is which, and is never shown to foldwise."""
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(
        {
            "truth": np.arange(N),
            "depth": rng.uniform(2, 30, N).round(2),
            "cover": rng.normal(50, 12, N).round(1),
            "soil": rng.choice(["clay", "sand", "peat"], N),
            "y": rng.choice(["no", "yes"], N) if classes else rng.normal(size=N).round(3),
        }
    )
    return table.sort(sort, maintain_order=True) if sort else table


def numeric(table):
    return [name for name in table.columns if name not in ("truth", "y") and table[name].dtype == pl.Float64]


def new_row(table, rng, like):
    values = {name: float(rng.normal(table[name].mean(), table[name].std())) for name in numeric(table)}
    row = table[like].with_columns(**values, truth=pl.lit(int(rng.integers(10**6, 10**9)), pl.Int64))
    return row.with_columns(y=pl.lit(rng.normal())) if table["y"].dtype == pl.Float64 else row


def swap(table, rng):
    order, pair = np.arange(len(table)), rng.choice(len(table), 2, replace=False)
    order[pair] = pair[::-1]
    return table[order]


def delete_and_insert(table, rng):
    gone, at = (int(each) for each in rng.integers(len(table) - 1, size=2))
    rest = pl.concat([table[:gone], table[gone + 1 :]])
    return pl.concat([rest[:at], new_row(rest, rng, at), rest[at:]])


def correct_cells(table, rng):
    name, rows = rng.choice(numeric(table)), rng.integers(len(table), size=3)
    return table.with_columns(table[str(name)].clone().scatter(rows, rng.normal(20, 5, 3)))


def correct_label(table, rng):
    row = int(rng.integers(len(table)))
    old = table["y"][row]
    return table.with_columns(
        table["y"].clone().scatter(row, {"no": "yes", "yes": "no"}.get(old) or old + 0.5)
    )


MOVES = [
    swap,
    delete_and_insert,
    lambda table, rng: table.reverse(),
    lambda table, rng: table[rng.permutation(len(table))],
    lambda table, rng: table.sort("y", str(rng.choice(numeric(table)))),
    lambda table, rng: pl.concat([table[1:], new_row(table, rng, len(table) - 1)]),
    lambda table, rng: table.filter(rng.random(len(table)) > 0.1),
    lambda table, rng: pl.concat([table, new_row(table, rng, 0)]),
]
EDITS = [
    correct_cells,
    correct_label,
    lambda table, rng: table.with_columns(pl.col(numeric(table)) * 2.5 + 1),
    lambda table, rng: table.with_columns(pl.col(numeric(table)[0]).exp().log1p()),
    lambda table, rng: table.rename({name: f"{name}_v2" for name in numeric(table)}),
    lambda table, rng: table.drop("soil", strict=False),
    lambda table, rng: table.with_columns(**{f"extra_{len(table.columns)}": rng.normal(size=len(table))}),
]
IDS = {
    "none": lambda table: table,
    "kept": lambda table: table.with_columns(id=pl.format("r{}", "truth")),
    "renumbered": lambda table: table.with_row_index("id"),
    "undeclared": lambda table: table.with_columns(name=pl.format("s{}", pl.int_range(pl.len()))),
}


def seal_of(table, ids, earlier=None):
    shown = IDS[ids](table).drop("truth")
    dataset = fw.Dataset(shown, target="y", id="id" if "id" in shown.columns else None)
    return divide(dataset, Request(), holding(earlier), seed=0, domain=None).seal


TABLES = st.builds(
    table_of, st.integers(0, 99), classes=st.booleans(), sort=st.sampled_from([None, "y", "depth"])
)


@pytest.mark.slow
@settings(max_examples=200)
@given(
    TABLES,
    st.sampled_from(list(IDS)),
    st.sampled_from(MOVES),
    st.lists(st.sampled_from(EDITS), max_size=2),
    st.integers(0, 999),
)
def test_no_edit_lets_a_sealed_row_train(table, ids, move, edits, seed):
    seal, rng = seal_of(table, ids), np.random.default_rng(seed)
    sealed = set(table["truth"].filter(seal.sets == TEST))
    for change in (move, *edits):
        table = change(table, rng)
    try:
        seal = seal_of(table, ids, seal)
    except fw.SealError:
        assert ids != "kept"
        return
    assert sealed.isdisjoint(table["truth"].filter(seal.sets == TRAIN))


@pytest.mark.slow
@settings(max_examples=50)
@given(
    TABLES,
    st.sampled_from(list(IDS)),
    st.lists(st.sampled_from(EDITS), min_size=1, max_size=4),
    st.integers(0, 999),
)
def test_edits_that_move_no_row_keep_the_seal(table, ids, edits, seed):
    first = seal = seal_of(table, ids)
    rng = np.random.default_rng(seed)
    for edit in edits:
        table = edit(table, rng)
        seal = seal_of(table, ids, seal)
        assert np.array_equal(seal.sets, first.sets)


def test_a_row_deleted_and_one_appended_to_rows_sorted_by_class_is_refused():
    table = table_of(0, classes=True, sort="y")
    last_no = int((table["y"] == "no").sum())
    edited = pl.concat(
        [table[:last_no], table[last_no + 1 :], new_row(table, np.random.default_rng(0), N - 1)]
    )
    assert edited["y"].equals(table["y"])
    with pytest.raises(fw.SealError, match="another order"):
        seal_of(edited, "none", seal_of(table, "none"))


def test_a_sealed_row_under_a_new_id_never_trains():
    table = table_of(0, classes=True, sort=None)
    seal = seal_of(table, "kept")
    row = int(np.argmax(seal.sets == TEST))
    copied = pl.concat([table, table[row].with_columns(pl.col("truth") + 1000)])
    assert seal_of(copied, "kept", seal).sets[-1] != TRAIN


@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("replaced", [True, False])
def test_sealed_rows_under_new_ids_never_train_whatever_else_changes(edit, replaced):
    table = table_of(3, classes=False, sort=None)
    seal = seal_of(table, "kept")
    moved = table.filter(seal.sets == TEST).head(6)
    rest = table.filter(~pl.col("truth").is_in(moved["truth"].to_list())) if replaced else table
    edited = edit(pl.concat([rest, moved.with_columns(pl.col("truth") + 1000)]), np.random.default_rng(0))
    assert (seal_of(edited, "kept", seal).sets[-6:] != TRAIN).all()


def test_many_new_rows_that_could_be_the_sealed_ones_that_left_are_refused():
    table = table_of(0, classes=True, sort=None).drop("soil")
    seal = seal_of(table, "kept")
    later = table_of(1, classes=True, sort=None).drop("soil").with_columns(pl.col("truth") + 1000)
    edited = pl.concat([table.filter(np.arange(N) != np.argmax(seal.sets == TEST)), later])
    with pytest.raises(fw.SealError, match="under their old ids"):
        seal_of(edited.with_columns(pl.col("depth", "cover") * 2.5), "kept", seal)


@pytest.mark.parametrize("ids", ["none", "kept"])
@pytest.mark.parametrize("change", [pl.col("depth").round(), 6 - pl.col("rating")])
def test_rounding_or_recoding_a_column_keeps_the_seal(ids, change):
    rng = np.random.default_rng(0)
    table = pl.DataFrame(
        {
            "truth": np.arange(400),
            "depth": rng.uniform(2, 12, 400).round(1),
            "rating": rng.integers(1, 6, 400),
            "y": rng.choice(["no", "yes"], 400),
        }
    )
    seal = seal_of(table, ids)
    assert np.array_equal(seal_of(table.with_columns(change), ids, seal).sets, seal.sets)


def test_a_renamed_id_column_still_finds_its_rows():
    table = IDS["kept"](table_of(0, classes=True, sort=None)).drop("truth")
    seal = divide(fw.Dataset(table, target="y", id="id"), Request(), None, seed=0, domain=None).seal
    again = fw.Dataset(table.reverse().rename({"id": "plot"}), target="y", id="plot")
    assert np.array_equal(
        divide(again, Request(), holding(seal), seed=0, domain=None).seal.sets, seal.sets[::-1]
    )


def with_test_table(training, test, earlier=None, ids="none"):
    training, test = (
        fw.Dataset(IDS[ids](each).drop("truth"), target="y", id=None if ids == "none" else "id")
        for each in (training, test)
    )
    return divide(training, Request(table=test), holding(earlier), seed=0, domain=None)


def two_tables():
    test = table_of(1, classes=False, sort=None).with_columns(pl.col("truth") + 1000)
    return table_of(0, classes=False, sort=None), test


@pytest.mark.parametrize(
    ("ids", "change"),
    [
        ("none", pl.col("depth")),
        ("none", pl.col("depth") * 100),
        ("none", pl.col("depth", "cover", "y").cast(pl.Float32).cast(pl.Float64)),
        ("kept", pl.col("depth", "cover") * 2.5),
    ],
)
def test_rows_of_a_test_table_never_train(ids, change):
    training, test = two_tables()
    first = with_test_table(training, test, ids=ids)
    assert first.counts["train"] == N
    few = with_test_table(pl.concat([training, test.head(7).with_columns(change)]), test, first.seal, ids)
    assert few.train.tolist() == list(range(N))
    assert few.notes == (Note("copies-of-test-table", count=7),)
    with pytest.raises(fw.SealError, match="90 of the test table's 90 rows"):
        with_test_table(pl.concat([training, test.with_columns(change)]), test, ids=ids)


def test_two_tables_that_each_number_their_rows_share_none():
    assert with_test_table(*two_tables(), ids="renumbered").counts["left_out"] == 0


def test_a_test_table_may_be_sorted_and_rounded():
    training, test = two_tables()
    seal = with_test_table(training, test).seal
    again = with_test_table(training, test.sort("cover").with_columns(pl.col("depth").round()), seal)
    assert again.counts["test"] == N
