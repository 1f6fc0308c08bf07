"""The test rows are held out as the folds' rows are, or the output says that they weren't."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist
from sklearn import model_selection as sk

import foldwise as fw
from foldwise.cli import run
from foldwise.report import methods

RNG = np.random.default_rng(0)
CELL = np.arange(400) // 4  # four rows in the middle of each square kilometre of a 10 km square
XY = np.column_stack([CELL % 10, CELL // 10]) * 1000 + 500 + RNG.uniform(-300, 300, (400, 2))
A = RNG.normal(size=400)
TABLE = pl.DataFrame(
    {
        "east": XY[:, 0] + 500_000,
        "north": XY[:, 1] + 5_000_000,
        "day": RNG.permutation(400) // 4,
        "site": np.arange(400) % 20,
        "fold": np.arange(400) % 6 - 1,
        "a": A,
        "kind": np.arange(400) % 5 * 100.0,
        "y": A + RNG.normal(size=400),
    }
)
PLACED = {"coords": ("east", "north"), "crs": 32633}


def dataset(table=TABLE, features=("a",), **roles):
    return fw.Dataset(table, target="y", features=features, **roles)


def sides(cv, **roles):
    """The training and test rows of a study that is told of its folds only when it is evaluated."""
    study = fw.Study(dataset(**roles))
    result = study.evaluate("linear", cv=cv).to_dict()
    assert not any("different questions" in each for each in result["test_caveats"])
    return study._division.seal.sets == 0, study._division.seal.sets == 1


def apart(values, train, test):
    return set(np.asarray(values)[train]).isdisjoint(np.asarray(values)[test])


def test_blocks_give_whole_blocks():
    train, test = sides("blocks:size=2km", **PLACED)
    assert apart(CELL % 10 // 2 + CELL // 20 * 5, train, test)
    assert (train.sum(), test.sum()) == (320, 80)


@pytest.mark.parametrize("cv", ["blocks:size=2km,buffer=700m", fw.Buffered("0.7km")])
def test_a_buffer_lies_around_the_test_rows_too(cv):
    train, test = sides(cv, **PLACED)
    nearest = cdist(XY, XY[test]).min(axis=1)
    assert np.array_equal(train, nearest > 700)
    assert 60 <= test.sum() <= 100 and train.sum() > 200


def test_clusters_give_a_region():
    _, test = sides("clusters", **PLACED)
    assert np.ptp(XY[test], axis=0).prod() < 0.35 * np.ptp(XY, axis=0).prod()


def test_clusters_of_predictors_give_a_new_environment():
    train, test = sides("clusters:k=3,on=predictors", features=["kind"])
    assert apart(TABLE["kind"], train, test) and test.sum() == 80


def test_a_column_gives_a_whole_fold_and_never_the_rows_that_only_train():
    train, test = sides("column:fold")
    (fold,) = set(TABLE["fold"].filter(test))
    assert fold >= 0 and apart(TABLE["fold"], train, test)


@pytest.mark.parametrize("cv", ["logo", "kfold:4", sk.GroupKFold(4), "blocks:3,size=500"])
def test_groups_stay_whole(cv):
    table = TABLE.with_columns(site=CELL // 2)
    train, test = sides(cv, table=table, groups="site", **(PLACED if "blocks" in str(cv) else {}))
    assert apart(table["site"], train, test)


def test_a_forward_gap_comes_before_the_test_rows_too():
    train, test = sides("forward:3,gap=7", time="day")
    assert (TABLE["day"].filter(train).max(), TABLE["day"].filter(test).min()) == (72, 80)


def test_time_blocks_give_whole_periods_with_their_gap():
    train, test = sides("timeblocks:10,gap=2", time="day")
    day = TABLE["day"].to_numpy()
    assert apart(day // 10, train, test) and test.sum() == 80
    assert np.array_equal(train, np.abs(day[:, None] - day[test]).min(axis=1) > 2)
    assert day[train].max() > day[test].min()


def test_blocks_at_later_dates():
    train, test = sides(fw.Forward(2, across=fw.SpatialBlocks(3, size="2km")), time="day", **PLACED)
    assert apart(CELL % 10 // 2 + CELL // 20 * 5, train, test)
    assert TABLE["day"].filter(train).max() < TABLE["day"].filter(test).min()


def test_scikit_learns_time_series_split_gives_the_last_rows():
    train, test = sides(sk.TimeSeriesSplit(3, gap=5))
    assert (np.flatnonzero(train).max(), np.flatnonzero(test).tolist()) == (314, list(range(320, 400)))


def test_a_splitters_own_domain_is_the_test_sets():
    domain = np.random.default_rng(1).uniform(-3000, 13_000, (500, 2)) + np.array([500_000, 5_000_000])
    _, test = sides(fw.KNNDM(domain=domain), **PLACED)
    assert np.array_equal(test, fw.Study(dataset(**PLACED), domain=domain)._division.seal.sets == 1)


def test_random_folds_give_random_rows_which_are_no_forecast():
    study = fw.Study(dataset(time="day"), cv="kfold")
    assert np.array_equal(study._division.seal.sets, fw.Study(dataset())._division.seal.sets)
    (caveat,) = study.evaluate("linear").to_dict()["test_caveats"]
    assert "not a forecast's" in caveat


@pytest.mark.slow
def test_the_command_split_and_python_seal_the_same_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")
    words = "t.csv --target y --features a --coords east,north --crs 32633 --cv blocks:size=2km"
    assert run(f"split {words} -o sets.csv".split()) == 0
    capsys.readouterr()
    assert run(f"select {words} --model linear --study s --test --json --jobs 1".split()) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["test_design"], result["test_caveats"]) == ("5 of 25 whole squares of 2 km", [])
    fw.Study(dataset(**PLACED), path="p").evaluate("linear", cv="blocks:size=2000")
    for path in "sp":
        sealed = fw.Study(dataset(**PLACED), path=path)._division.seal.sets == 1
        assert sealed.tolist() == (pl.read_csv("sets.csv")["set"] == "test").to_list()

    other = words.replace("2km", "3km")
    assert run(f"select {other} --model linear --study p --test --jobs 1".split()) == 0
    beside_the_score = " ".join(capsys.readouterr().out.split("\nTest ")[1].split())
    assert "(block size 2 km), but the folds ask about new areas (block size 3 km)" in beside_the_score
    assert run(f"split {other} --study p -o again.csv".split()) == 0
    assert "different questions" in " ".join(capsys.readouterr().out.split())


@pytest.mark.slow
@pytest.mark.parametrize("look", ["data", "evaluation", "earlier study"])
def test_rows_that_may_have_been_seen_stay_and_the_output_says_so(look, tmp_path):
    before = fw.Study(
        dataset(**PLACED), path=tmp_path if look == "earlier study" else None
    )._division.seal.sets
    study = fw.Study(dataset(**PLACED), path=tmp_path)
    cv = fw.SpatialBlocks(size="2km")
    if look == "data":
        cv = cv.folds(study)
    elif look == "evaluation":
        study.evaluate("linear")
    result = study.test(study.evaluate("linear", cv=cv).select()).to_dict()
    assert np.array_equal(study._division.seal.sets, before)
    (caveat,) = result["test_caveats"]
    assert "a map of the sampled area, but the folds ask about new areas" in caveat
    assert caveat in methods.paragraph(result)


def test_a_refused_evaluation_settles_nothing():
    study = fw.Study(dataset(**PLACED))
    with pytest.raises(fw.InputError, match="gather no neighbours"):
        study.evaluate("linear", cv="blocks:size=2")
    assert study.evaluate("linear", cv="blocks:size=2km").to_dict()["test_caveats"] == []


def test_folds_made_from_a_study_that_knew_of_them_need_no_caveat():
    blocks = fw.SpatialBlocks(size="2km")
    study = fw.Study(dataset(**PLACED), cv=blocks)
    assert study.evaluate("linear", cv=blocks.folds(study)).to_dict()["test_caveats"] == []
    assert study.evaluate("linear").folds.scheme == "blocks"


def test_folds_that_can_spare_none_and_given_test_rows_get_a_caveat():
    two = fw.Study(dataset(TABLE.with_columns(fold=CELL % 2))).evaluate("linear", cv="column:fold")
    given = fw.Study(dataset(**PLACED), test_column="fold", test_value=0).evaluate("linear", cv="clusters")
    assert two.folds.n_splits == 2
    for evaluation in (two, given):
        (caveat,) = evaluation.to_dict()["test_caveats"]
        assert "different questions" in caveat


def test_methods_say_that_an_unclustered_sample_was_split_at_random():
    grid = np.indices((12, 12)).reshape(2, -1).T * 100.0
    data = fw.Dataset.from_arrays(A[:144, None], A[:144] > 0, coords=grid, crs="planar")
    words = methods.paragraph(fw.Study(data).evaluate("logistic:C=1").select().to_dict())
    assert "test set: rows drawn at random, stratified." in words
    assert "by 10-fold stratified random cross-validation (a test" in words
    assert "kNNDM" not in words and "as far from" not in words


@pytest.mark.parametrize(
    ("options", "named"),
    [("window=30", "window of 30"), ("window=80", None), ("horizon=19", "80 to 99"), ("horizon=20", None)],
)
def test_a_window_or_horizon_that_the_test_exceeds_gets_a_caveat(options, named):
    data, cv = dataset(time="day"), f"forward:3,{options}"
    early, late = (dataset(TABLE.filter((pl.col("day") >= 80) == each), time="day") for each in (False, True))
    for study in (fw.Study(data), fw.Study(early, test_data=late)):
        caveats = study.evaluate("linear", cv=cv).to_dict()["test_caveats"]
        assert [named in each for each in caveats] == ([True] if named else [])


def test_another_domain_gets_a_caveat_but_another_sample_of_the_same_one_does_not(tmp_path):
    def caveats(seed, east):
        domain = np.random.default_rng(seed).uniform(0, 10_000, (2000, 2)) + np.array([east, 5_000_000])
        study = fw.Study(dataset(**PLACED), domain=domain, path=tmp_path)
        return study.evaluate("linear").to_dict()["test_caveats"]

    assert caveats(0, 500_000) == caveats(1, 500_000) == []
    (caveat,) = caveats(0, 504_000)
    assert "another domain" in caveat
