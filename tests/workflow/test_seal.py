import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import foldwise as fw

PREDICTORS = ["depth", "cover", "habitat"]


def dataset(table, **roles):
    features = [name for name in (*PREDICTORS, "extra") if name in table.columns]
    return fw.Dataset(table, target="seen", features=features, **roles)


def sealed(study, table):
    return set(table["plot"].filter(study._division.seal.sets == 1))


@pytest.mark.slow
@pytest.mark.parametrize("target", ["seen", "mass"])
def test_rewriting_the_test_rows_changes_nothing(survey, target):
    is_test = pl.int_range(pl.len()) % 4 == 0
    table = survey.with_columns(set=pl.when(is_test).then(pl.lit("test")), steady=1.0)
    new = {"depth": 1e6, "cover": None, "habitat": "a ledge", "steady": 2.0, "seen": "maybe", "mass": -5.0}
    rewritten = table.with_columns(
        pl.when(is_test).then(pl.lit(value)).otherwise(pl.col(name)).alias(name)
        for name, value in new.items()
    )
    found = []
    for each in (table, rewritten):
        data = fw.Dataset(each.select(*PREDICTORS, "steady", "set", target), target=target)
        models = ["baseline", "knn", "forest:trees=5", "logistic" if target == "seen" else "lasso"]
        found.append(fw.Study(data, test_column="set").evaluate(models, cv=4).select().report_values())
    assert found[0] == found[1]


def test_a_study_keeps_its_rows_whatever_the_seed_size_or_predictors(survey, tmp_path):
    first = sealed(fw.Study(dataset(survey), path=tmp_path), survey)
    assert first != sealed(fw.Study(dataset(survey), seed=1), survey)
    edited = survey.with_columns(pl.col("depth") * 2, extra=pl.col("hours"))
    shuffled = edited.with_columns(pl.col("cover").reverse())
    for table in (survey, survey.drop("cover"), survey, edited, shuffled):
        assert sealed(fw.Study(dataset(table), seed=1, test_size=0.5, path=tmp_path), table) == first
    assert sealed(fw.Study(dataset(survey), test_size=0, path=tmp_path), survey) == first


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.sort("depth"), "another order"),
        (lambda table: table.sort("seen", "depth"), "another order"),  # the target's column stays as it was
        (lambda table: table.head(100), "100 usable rows"),
    ],
)
def test_rows_that_cannot_be_matched_are_refused(survey, tmp_path, change, cause):
    table = survey.sort("seen", maintain_order=True)
    fw.Study(dataset(table), path=tmp_path)
    before = (tmp_path / "study.json").read_bytes()
    with pytest.raises(fw.SealError, match=cause):
        fw.Study(dataset(change(table)), path=tmp_path)
    assert (tmp_path / "study.json").read_bytes() == before


def test_a_corrected_label_keeps_the_rows(survey, tmp_path):
    first = sealed(fw.Study(dataset(survey), path=tmp_path), survey)
    mended = survey.with_columns(
        seen=pl.when(pl.int_range(pl.len()) < 9).then(pl.lit("no")).otherwise("seen")
    )
    assert sealed(fw.Study(dataset(mended), path=tmp_path), mended) == first


@settings(max_examples=10)
@given(st.lists(st.tuples(st.integers(0, 999), st.integers(70, 120)), min_size=1, max_size=3))
def test_with_ids_rows_may_be_sorted_dropped_and_added(tmp_path_factory, changes):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("study")
    table = pl.DataFrame(
        {"plot": [f"p{n}" for n in range(120)], "depth": rng.random(120), "seen": ["a", "b"] * 60}
    )
    first = sealed(fw.Study(dataset(table.head(100), id="plot"), path=path), table.head(100))
    for seed, size in changes:
        rows = table.sample(size, shuffle=True, seed=seed)
        assert sealed(fw.Study(dataset(rows, id="plot"), path=path), rows) == first & set(rows["plot"])


@pytest.mark.parametrize(("role", "column"), [("groups", "site"), ("time", "year")])
def test_added_rows_never_train_on_the_test_sets_groups_or_period(survey, tmp_path, role, column):
    roles = {"id": "plot", role: column}
    first = sealed(fw.Study(dataset(survey.head(100), **roles), path=tmp_path), survey.head(100))
    study = fw.Study(dataset(survey, **roles), path=tmp_path)
    train, test = (survey[column].filter(study._division.seal.sets == part) for part in (0, 1))
    assert sealed(study, survey) == first
    assert not set(train) & set(test) if role == "groups" else train.max() < test.min()


@pytest.mark.parametrize("roles", [{"groups": "site"}, {"time": "year"}])
def test_structure_declared_after_the_draw_is_refused(survey, tmp_path, roles):
    fw.Study(dataset(survey), path=tmp_path)
    with pytest.raises(fw.SealError, match="new study"):
        fw.Study(dataset(survey, **roles), path=tmp_path)


def test_a_test_column_is_never_a_predictor_even_when_no_longer_named(survey, tmp_path):
    table = survey.select("depth", "seen", part=pl.Series(["test", "train", "spare"] * 40))
    assert fw.Study(fw.Dataset(table, target="seen"), test_column="PART", path=tmp_path).data.features == (
        "depth",
    )
    assert fw.Study(fw.Dataset(table, target="seen"), path=tmp_path).data.features == ("depth",)


@pytest.mark.slow
@pytest.mark.parametrize("stored", [False, True])
def test_the_test_set_opens_once(survey, tmp_path, stored):
    study = fw.Study(dataset(survey), path=tmp_path if stored else None)
    first, other = (study.evaluate([f"logistic:C={c}"], cv=3).select() for c in (1, 0.01))
    score = study.test(first).score
    again = study.evaluate({"renamed": "logistic:C=1", "baseline": "baseline"}, cv=4).select()
    assert (study.test(again).score, study.opened) == (score, 1)
    with pytest.raises(fw.SealError, match="already used for logistic"):
        study.test(other)
    assert study.test(other, reopen=True).opened == 2
    assert study.test(first).to_dict()["test"]["opened"] == 2
    assert "opened 2 times" in str(first)


def test_a_selection_that_saw_every_row_cannot_be_tested(survey):
    data = dataset(survey)
    with pytest.raises(fw.SealError, match="not made by this study"):
        fw.Study(data).test(fw.evaluate(data, ["baseline"]).select())


@pytest.mark.slow
def test_an_opening_is_on_disk_before_the_test_rows_are_scored(survey, tmp_path, monkeypatch):
    study = fw.Study(dataset(survey), path=tmp_path)
    selection = study.evaluate(["logistic:C=1"], cv=3).select()
    with monkeypatch.context() as patch:
        patch.setattr("foldwise.prediction.scoring.estimate_test", lambda *args, **kwargs: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            study.test(selection)
    assert fw.open_study(tmp_path).to_dict()["opened"] == 1
    assert fw.open_study(tmp_path).test().opened == 1


@pytest.mark.slow
def test_a_separate_table_is_sealed_in_place_of_a_split(survey, tmp_path):
    train, test = survey.head(80), survey.tail(40)
    study = fw.Study(dataset(train), test_data=dataset(test), path=tmp_path)
    selection = study.evaluate(["logistic:C=1"]).select("error")
    assert selection.to_dict()["rows"] == {"read": 80, "used": 80, "train": 80, "test": 40, "left_out": 0}
    wrong = np.mean(selection.fit().predict(test) != test["seen"].to_numpy())
    assert fw.open_study(tmp_path).test().score == pytest.approx(wrong)
    with pytest.raises(fw.SealError, match="separate table"):
        fw.Study(dataset(train), path=tmp_path)


def test_a_class_that_only_the_test_rows_have_counts_as_an_error(survey):
    table = survey.with_columns(
        seen=pl.when(pl.int_range(pl.len()) >= 110).then(pl.lit("maybe")).otherwise("seen"),
        set=pl.when(pl.int_range(pl.len()) >= 90).then(pl.lit("test")),
    )
    study = fw.Study(dataset(table), test_column="set")
    selection = study.evaluate(["logistic:C=1"]).select("error", threshold=0.4)
    wrong = selection.fit().predict(table.tail(30)) != table["seen"].tail(30).to_numpy()
    assert study.test(selection).score == pytest.approx(wrong.mean())


@pytest.mark.parametrize("edit", [pl.col("depth"), pl.col("depth") + 1])
def test_renumbered_ids_are_refused(survey, tmp_path, edit):
    fw.Study(dataset(survey.with_row_index("row"), id="row"), path=tmp_path)
    for table in (survey.tail(-1), survey.sort("cover")):
        with pytest.raises(fw.SealError, match="belong to other rows"):
            fw.Study(dataset(table.with_columns(edit).with_row_index("row"), id="row"), path=tmp_path)


@pytest.mark.slow
def test_a_recorded_test_is_not_shown_for_fewer_test_rows(survey, tmp_path):
    study = fw.Study(dataset(survey, id="plot"), path=tmp_path)
    study.test(study.evaluate(["logistic:C=1"], cv=3).select())
    fewer = survey.filter(~pl.col("plot").is_in(sorted(sealed(study, survey))[:10]))
    again = fw.Study(dataset(fewer, id="plot"), path=tmp_path).evaluate(["logistic:C=1"], cv=3).select()
    assert again.to_dict()["test"] is None and again.to_dict()["opened"] == 1


def test_a_test_table_that_copies_training_rows_is_refused(survey):
    with pytest.raises(fw.SealError, match="30 of the test table's 30 rows"):
        fw.Study(dataset(survey), test_data=dataset(survey.tail(30)))


def test_coordinates_declared_after_the_draw_put_a_caveat_on_the_test(survey, tmp_path):
    fw.Study(dataset(survey), path=tmp_path)
    study = fw.Study(dataset(survey, coords=("hours", "mass"), crs="planar"), path=tmp_path)
    (caveat,) = study.evaluate(["logistic:C=1"], cv=3).select().to_dict()["test_caveats"]
    assert "about new rows like these, but the folds ask about a map" in caveat
