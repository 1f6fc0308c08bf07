"""Copies of a row stay together, and rows that repeat by chance are split as any others."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.splitters import as_splitter, draw_test, make_folds
from foldwise.splitters.copies import find_copies

DEFAULT = as_splitter(None)


def noise(seed, classify=False, rows=200):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(rows, 4)), rng.random(rows) < 0.5 if classify else rng.normal(size=rows)


def doubled(seed=0, classify=False):
    """Under new row numbers, which are no predictor."""
    X, y = noise(seed, classify)
    return pl.concat([pl.DataFrame(X).with_columns(y=y)] * 2).with_row_index("row_id")


def assert_together(original, data):
    split = draw_test(data, share=0.2, seed=0)
    for train, held in [(split.train, split.test), *make_folds(DEFAULT, data)]:
        assert set(original[train]).isdisjoint(original[held])


@pytest.mark.slow
@pytest.mark.parametrize("classify", [False, True])
@pytest.mark.parametrize("model", ["knn", "forest:trees=20"])
def test_doubled_noise_does_not_beat_the_baseline(model, classify):
    study = fw.Study(fw.Dataset(doubled(classify=classify), target="y"))
    result = study.test(study.evaluate(model).select()).to_dict()
    assert not result["baseline"]["beaten"]
    assert result["test"]["score"] > 0.9 * result["test"]["baseline"]
    assert "copies of a row kept together" in result["cv"]["description"]
    assert result["test_design"].startswith("rows drawn at random") and "copies" in result["test_design"]
    assert (result["estimate"]["units"], result["cv"]["purpose"]) == (160, "new rows like these")
    assert "duplicate-rows" not in [each["code"] for each in result["findings"]]
    assert result["test_caveats"] == []


def test_a_named_splitter_parts_them_and_is_told_so():
    study = fw.Study(fw.Dataset(doubled(), target="y"))
    result = study.evaluate("knn", cv="kfold").select().to_dict()
    assert "duplicate-rows" in [each["code"] for each in result["findings"]]
    assert result["test_caveats"] == [] and result["estimate"]["units"] == 160


@pytest.mark.slow
def test_copies_do_not_narrow_the_test_interval_even_of_a_model_without_predictors(tmp_path):
    table = doubled().with_columns(part=pl.col("row_id") % 200 < 80)
    ends = []
    for rows in (200, 400):
        path = tmp_path / str(rows) / "study"
        study = fw.Study(
            fw.Dataset(table.head(rows), target="y"), test_column="part", test_value=True, path=path
        )
        study.save(study.evaluate("baseline").select())
        final = fw.open_study(path).test()
        ends.append(final.high - final.low)
    assert ends[1] == pytest.approx(ends[0], rel=0.1)


def test_a_test_column_that_parts_copies_gets_a_caveat():
    table = doubled().with_columns(part=pl.col("row_id") < 50)
    study = fw.Study(fw.Dataset(table, target="y"), test_column="part", test_value=True)
    (caveat,) = study.evaluate("linear").to_dict()["test_caveats"]
    assert "copies of 50 test rows" in caveat


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("cause", ["pasted", "a tenth", "join", "oversampled", "few oversampled"])
def test_copies_stay_together(cause, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(2000, 4)).round(2), np.arange(2000) < (6 if cause == "few oversampled" else 300)
    extra = {
        "pasted": np.arange(2000),
        "a tenth": np.arange(0, 2000, 10),
        "join": np.repeat(np.arange(2000), rng.integers(5, size=2000)),
        "oversampled": rng.integers(300, size=1400),
        "few oversampled": np.repeat(np.arange(6), 4),
    }
    rows = rng.permutation(np.r_[:2000, extra[cause]])
    X[::7, 0] = np.nan
    assert_together(rows, fw.Dataset.from_arrays(X[rows], y[rows]).data)


@pytest.mark.parametrize("role", ["groups", "new groups", "time", "coords"])
def test_copies_stay_together_with_roles(role):
    (X, y), rows = noise(0), np.r_[:200, :200]
    roles = {
        "groups": {"groups": rows // 5},
        "new groups": {"groups": np.arange(400) // 5},
        "time": {"time": rows * 1.0},
        "coords": {"coords": noise(1)[0][rows, :2], "crs": "planar"},
    }
    assert_together(rows, fw.Dataset.from_arrays(X[rows], y[rows], **roles[role]).data)


def test_a_coarse_table_pasted_twice_is_paired_and_keeps_its_own_repeats_apart():
    rng = np.random.default_rng(0)
    X, y, rows = rng.integers(4, size=(300, 2)), rng.random(300) < 0.5, np.r_[:300, :300]
    copies = find_copies(fw.Dataset.from_arrays(X[rows], y[rows]).data)
    assert np.array_equal(copies[:300], copies[300:]) and len(set(copies)) == 300


def honest_tables(rng, n):
    hidden, kinds = rng.normal(size=(n, 1)), rng.integers(8, size=(n, 3))
    for columns, levels in [(2, 30), (3, 3), (9, 10), (16, 2), (1, 200)]:
        X = np.floor(levels / (1 + np.exp(-3 * hidden - rng.normal(size=(n, columns)))))
        yield X, hidden[:, 0] + rng.normal(size=n) / 3 > 0
    yield kinds, kinds.sum(axis=1) > 10
    yield np.hstack([np.eye(8)[each] for each in kinds.T]), kinds.sum(axis=1) > 10
    traits = rng.normal(size=(50, 4))[rng.integers(50, size=n)]
    yield traits, traits[:, 0] + rng.normal(size=n) > 0
    yield traits, rng.random(n) < 0.03
    catches = rng.poisson(3, size=(n, 5)) * (rng.random((n, 1)) < 0.7)
    yield catches, catches.sum(axis=1) + 3 * rng.normal(size=n) > 10
    design = np.indices((4, 6, 10)).reshape(3, -1).T[:, :2]
    yield design, design.sum(axis=1) > 4


@pytest.mark.parametrize("n", [400, 2000])
@pytest.mark.parametrize("seed", range(5))
def test_honest_repeats_are_split_as_rows(seed, n):
    for X, y in honest_tables(np.random.default_rng(seed), n):
        data = fw.Dataset.from_arrays(X, y).data
        folds = make_folds(DEFAULT, data)
        assert folds.units is None
        assert np.array_equal(folds.layout.rows, fw.KFold(folds.n_splits).folds(data).layout.rows)
        unique = fw.Dataset.from_arrays(np.arange(len(y))[:, None], y).data
        assert np.array_equal(*(draw_test(each, share=0.2, seed=0).test for each in (data, unique)))
