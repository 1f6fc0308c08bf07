"""New rows from the groups already sampled."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import foldwise as fw
from foldwise.core.data import Data
from foldwise.core.question import Question
from foldwise.models.builtin.baseline.group_means import group_means
from foldwise.splitters import as_splitter, draw_test, make_folds


def visits(n_sites=20, n_visits=8, *, site_sd=2.0, slope=1.0, seed=0):
    rng = np.random.default_rng(seed)
    site, year = np.indices((n_sites, n_visits)).reshape(2, -1)
    x = rng.normal(size=len(site))
    y = rng.normal(0, site_sd, n_sites)[site] + slope * x + rng.normal(size=len(site))
    return pl.DataFrame({"site": [f"s{code}" for code in site], "year": 2000 + year, "x": x, "y": y})


def same(table, **roles):
    return fw.Dataset(table, "y", **{"features": ["x"], "groups": "site", "same_groups": True} | roles)


def uneven(seed, *, classes, time=False):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat(np.arange(15), [1, 1, 1, 2, 2, 3, *rng.integers(1, 14, 8), 20]))
    n = len(groups)
    return Data(
        X=rng.normal(size=(n, 1)),
        y=rng.permutation(np.arange(n) % 3) if classes else rng.normal(size=n),
        features=("x",),
        classes=(0, 1, 2) if classes else (),
        groups=groups,
        time=rng.integers(12, size=n).astype(float) if time else None,
        question=Question(groups="same"),
    )


@pytest.mark.parametrize(
    "cv", [None, "kfold:k=3,repeats=2", "montecarlo:4", "loo", "forward:3", "timeblocks:3"]
)
@given(seed=st.integers(0, 10**6), classes=st.booleans())
def test_every_held_out_row_has_its_group_in_training(cv, seed, classes):
    data = uneven(seed, classes=classes, time=cv in ("forward:3", "timeblocks:3"))
    folds = make_folds(as_splitter(cv), data, seed=seed)
    split = draw_test(data, share=0.2, seed=seed, splitter=as_splitter(cv))
    assert folds.question.groups == split.question.groups == "same"
    for train, held_out in [*folds, (split.train, split.test)]:
        assert len(held_out) and set(data.groups[held_out]) <= set(data.groups[train])
        assert set(train).isdisjoint(held_out)
    if data.time is None and cv != "montecarlo:4":
        alone = np.flatnonzero(np.bincount(data.groups)[data.groups] == 1)
        assert folds.never_validated.tolist() == alone.tolist()


def test_rows_of_small_groups_are_as_likely_to_be_tested_as_any():
    data = uneven(0, classes=False)
    drawn = np.concatenate([draw_test(data, share=0.2, seed=seed).test for seed in range(400)])
    chance, size = np.bincount(drawn, minlength=len(data)) / 400, np.bincount(data.groups)[data.groups]
    assert not chance[size == 1].any()
    assert [chance[size == rows].mean() for rows in (2, 3, 20)] == pytest.approx([0.2] * 3, abs=0.03)


def test_copies_of_a_row_stay_on_one_side():
    table = visits()
    study = fw.Study(same(pl.concat([table, table])))
    training = study.data
    assert (np.unique(training.y, return_counts=True)[1] == 2).all()
    for train, held_out in study.evaluate("baseline").folds:
        assert set(training.y[train]).isdisjoint(training.y[held_out])


@pytest.mark.parametrize("weighted", [False, True])
def test_the_baseline_is_each_groups_own_mean(weighted):
    table = visits(site_sd=4).with_columns(w=pl.col("year") % 3 + 1 if weighted else 1)
    study = fw.Study(same(table, weights="w"))
    evaluation = study.evaluate(["baseline"])
    data = study.data
    expected = np.empty(len(data))
    for train, held_out in evaluation.folds:
        for row in held_out:
            own = train[data.groups[train] == data.groups[row]]
            expected[row] = np.average(data.y[own], weights=data.weights[own])
    assert evaluation.predictions("baseline").to_polars()["predicted"].to_numpy() == pytest.approx(expected)
    result = study.test(evaluation.select()).to_dict()
    assert result["selected"]["features"] == [] and "each group's own mean" in result["baseline"]["rule"]
    assert result["test"]["baseline"] == pytest.approx(result["test"]["score"], rel=0.03)


def test_shrunk_means_are_those_of_a_balanced_random_intercept():
    y = visits(6, 5)["y"].to_numpy().reshape(6, 5)
    within, between = y.var(axis=1, ddof=1).mean(), 5 * y.mean(axis=1).var(ddof=1)
    expected = y.mean() + (1 - within / between) * (y.mean(axis=1) - y.mean())
    means = group_means(y.reshape(-1, 1), None, np.arange(6).repeat(5), shrunk=True)
    assert means[:, 0] == pytest.approx([*expected, y.mean()])


@pytest.mark.slow
def test_shrinking_the_means_is_not_taken_for_skill():
    selection = fw.evaluate(
        same(visits(300, 2, site_sd=0.7, slope=0)), ["baseline", "ridge:with=groups"]
    ).select()
    raw = selection.choice.scores[0]
    assert selection.score < 0.93 * raw and selection.baseline.beats is False


@pytest.mark.slow
@pytest.mark.parametrize("model", ["ridge:with=groups", "ridge", "baseline"])
def test_a_row_of_an_unknown_group_is_flagged_and_promised_no_interval(model, tmp_path):
    study = fw.Study(same(visits()), path=tmp_path / "study")
    new = pl.DataFrame({"site": ["s3", "elsewhere", None], "x": 0.0})
    for fitted in (study.select([model]).fit(), fw.open_study(tmp_path / "study").fit()):
        columns = fitted.columns(new)
        assert columns["outside_area"].tolist() == [False, True, True]
        assert np.isnan(columns["low"]).tolist() == [False, True, True]
        assert np.isfinite(columns["predicted"]).all() and "2 of 3 rows" in fitted.gaps(new)[0]


@pytest.mark.slow
def test_a_site_that_starts_in_the_test_period_is_known_only_to_the_model_of_all_rows():
    table = visits(10, 15).filter((pl.col("site") != "s9") | (pl.col("year") >= 2013))
    study = fw.Study(same(table, time="year"))
    selection = study.select(["ridge:with=groups"])
    final = study.test(selection)
    assert study.rows["left_out"] == 2 and "s9" not in final.predictions().to_polars()["site"]
    new = pl.DataFrame({"site": ["s9", "s0", "s10"], "x": 0.0})
    assert selection.fit().outside_area(new).tolist() == [True, False, True]
    assert selection.fit("all").outside_area(new).tolist() == [False, False, True]


@pytest.mark.slow
def test_a_permutation_test_keeps_each_groups_level():
    def p_value(**design):
        selection = fw.evaluate(same(visits(**design)), "ridge:with=groups,alpha=1", cv=3).select()
        return selection.permutation_test(19).p_value

    assert np.mean([p_value(slope=0, seed=seed) for seed in range(6)]) > 0.25
    assert p_value(slope=1) == 0.05


@pytest.mark.slow
def test_holding_out_whole_regions_is_not_asked_for():
    table = visits(40).with_columns(region=pl.col("site").str.slice(-1))
    assert fw.evaluate(same(table), "ridge:with=groups").select().findings == []


@pytest.mark.slow
def test_the_sleep_study_gives_one_answer_for_each_question(shared):
    scores = {}
    for same_groups in (True, False):
        dataset = fw.Dataset(
            shared / "data" / "sleepstudy.csv", "Reaction", groups="Subject", same_groups=same_groups
        )
        pairs = []
        for seed in range(6):
            study = fw.Study(dataset, seed=seed)
            selection = study.select(["ridge:with=groups" if same_groups else "ridge"], learning_curve=False)
            pairs.append((selection.estimate.value, study.test(selection).score))
        scores[same_groups] = np.mean(pairs, axis=0)
    # A random-intercept model of these data has a residual sd of 31 ms, and the subjects' is 37.
    assert scores[True] == pytest.approx([33, 33], abs=4)
    assert scores[False] == pytest.approx([50, 50], abs=9)


def test_many_groups_of_one_row_are_not_vouched_for():
    singles = visits(200, 1, seed=1).with_columns(site="only " + pl.col("site"))
    selection = fw.evaluate(same(pl.concat([visits(), singles])), "ridge:with=groups,alpha=1").select()
    columns = selection.fit().columns(pl.DataFrame({"site": ["s3", "only s3"], "x": 0.0}))
    assert columns["outside_area"].tolist() == np.isnan(columns["low"]).tolist() == [False, True]
    assert any("200 groups have only one" in note for note in selection.to_dict()["notes"])


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "1.2", "1.20"], ["1.0", "2.0", "3.0", "4.0"], list("4213")]
)
def test_numbered_groups_are_labels(labels, tmp_path):
    table = visits(4, 30, site_sd=5).with_columns(
        pl.col("site").replace([f"s{at}" for at in range(4)], labels)
    )
    table.write_csv(tmp_path / "a.csv")
    model = fw.evaluate(same(tmp_path / "a.csv", features=["x", "site"]), "linear").select().fit()
    (tmp_path / "new.csv").write_text(
        "site,x\n" + "".join(f"{label.removesuffix('.0')},0\n" for label in labels)
    )
    means = [table.filter(site=label).select(pl.col("y") - pl.col("x")).mean().item() for label in labels]
    assert model.predict(tmp_path / "new.csv") == pytest.approx(means, abs=0.2)
    assert not model.outside_area(tmp_path / "new.csv").any()


def test_combined_groups_are_known_as_pandas_writes_them(tmp_path):
    table = visits(6).with_columns(block=pl.int_range(48) // 24, plot=pl.int_range(48) // 8 % 3)
    model = fw.evaluate(same(table, groups=["block", "plot"]), "ridge:with=groups").select().fit()
    (tmp_path / "new.csv").write_text("block,plot,x\n1,2.0,0\n1,,0\n")
    assert model.outside_area(tmp_path / "new.csv").tolist() == [False, True]


@pytest.mark.parametrize(("spread", "places"), [(0, None), (5, None), (1_000, "domain")])
def test_places_are_held_out_only_if_the_groups_roam(spread, places):
    rng = np.random.default_rng(0)
    east, north = (rng.uniform(0, 100, 20).repeat(8) + rng.uniform(0, spread, 160) for _ in range(2))
    dataset = same(visits().with_columns(e=east, n=north), coords=("e", "n"), crs="planar")
    result = fw.Study(dataset, domain=np.column_stack([east, north])).evaluate("baseline").to_dict()
    assert (result["question"]["places"], result["question"]["groups"], result["test_caveats"]) == (
        places,
        "same",
        [],
    )


def test_folds_in_order_cut_each_group_into_runs():
    folds = fw.KFold(4, shuffle=False).folds(same(visits(3)))
    assert folds.validation(1).tolist() == [2, 3, 10, 11, 18, 19]


@pytest.mark.slow
def test_the_default_blend_of_presences_knows_the_group():
    table = visits(10, 40, slope=0).with_columns(y=(pl.col("y") > pl.col("y").quantile(0.8)).cast(int))
    selection = fw.evaluate(same(table, presence_background=True), cv=3).select()
    assert selection.score > selection.baseline.baseline - 0.05 > 0.7
