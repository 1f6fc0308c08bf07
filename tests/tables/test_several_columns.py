"""Columns named by a range or a pattern, and groups by several columns."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

import foldwise as fw
from foldwise.cli import run

BANDS = ["b1", "b2", "b10", "depth [m]", "n:p"]


@pytest.fixture
def plots():
    """Plots 1 to 3 at each of 8 sites, 4 rows each."""
    rng, row = np.random.default_rng(0), np.arange(96)
    columns = {name: rng.normal(size=96).round(3) for name in BANDS}
    table = pl.DataFrame({"site": [f"s{each // 12}" for each in row], "plot": row // 4 % 3 + 1, **columns})
    return table.insert_column(3, pl.Series("biomass", columns["b1"] + row // 4 / 8))


@pytest.mark.parametrize(
    ("entries", "expected"),
    [
        (["b1:b10"], BANDS[:3]),  # past the target
        (["B10:b2"], BANDS[1:3]),
        (["b*"], BANDS[:3]),
        (["b?", "b2"], BANDS[:2]),
        (["* [m]"], ["depth [m]"]),
        (["n:p"], ["n:p"]),
        (["b10:n:p"], BANDS[2:]),
    ],
)
def test_ranges_and_patterns(plots, entries, expected):
    plots = plots.drop("site", "plot")
    assert list(fw.Dataset(plots, target="biomass", features=entries).data.features) == expected
    assert {*fw.Dataset(plots, target="biomass", drop=entries).data.features} == {*BANDS} - {*expected}
    model = fw.Model("linear", features=entries)
    assert (
        list(fw.evaluate(fw.Dataset(plots, target="biomass"), model).held_out.candidates[0].features)
        == expected
    )


@pytest.mark.parametrize("entry", ["c*", "b1:b7"])
def test_one_that_matches_nothing_is_refused(plots, entry):
    with pytest.raises(fw.InputError, match="column"):
        fw.Dataset(plots, target="biomass", features=[entry])


def test_categories_by_pattern_keep_their_spelling(tmp_path):
    (tmp_path / "t.csv").write_text("q1,q2,y\n" + "1.1,1,0.5\n1.10,2,1.5\n" * 5)
    levels = fw.Dataset(tmp_path / "t.csv", target="y", categorical="q*").data.levels
    assert levels == {"q1": ("1.1", "1.10"), "q2": ("1", "2")}


@pytest.mark.parametrize("groups", [["site", "plot"], "site, Plot"])
def test_each_combination_is_a_group(plots, groups):
    plots = plots.with_columns(plot=pl.when(pl.int_range(96) > 0).then("plot"))
    data = fw.Dataset(plots, target="biomass", groups=groups).data
    assert list(data.features) == BANDS and list(data.groups) == list(np.arange(1, 96) // 4)


@pytest.mark.slow
def test_the_commands_keep_combinations_whole(plots, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    plots.write_csv("t.csv")
    plots[:72].write_csv("early.csv")
    plots[72:].write_csv("late.csv")
    roles = "--target biomass --groups site,plot --features b*"
    for command in (
        f"select t.csv {roles} --model linear --study s --test --by site",
        f"split t.csv {roles} --study s -o split.csv",
        "held-out s --data t.csv -o held.csv",
        "predict s t.csv -o out.csv",
        f"select early.csv {roles} --model linear --test-data late.csv --study other --test",
    ):
        assert run(command.split()) == 0
    held = pl.read_csv("held.csv", infer_schema=False)
    assert held.n_unique(["site", "plot"]) == held.n_unique(["site", "plot", "split"]) == 24
    assert fw.open_study("other").to_dict()["test"]["method"] == "bootstrap of groups"


class GroupMeans(RegressorMixin, BaseEstimator):
    def fit(self, X, y, groups):
        self.means_ = {each: np.mean(y[groups == each]) for each in set(groups)}
        return self

    def predict(self, X, groups):
        return np.array([self.means_.get(each, -99.0) for each in groups])


def test_a_model_that_reads_groups_finds_them_in_new_rows(plots):
    study = fw.Study(fw.Dataset(plots, target="biomass", groups=["site", "plot"]))
    selection = study.evaluate({"means": GroupMeans()}).select()
    study.test(selection)
    new = plots.reverse().with_columns(mean=pl.col("biomass").mean().over("site", "plot"))
    assert selection.fit(rows="all").predict(new) == pytest.approx(new["mean"].to_numpy())
    assert (selection.fit(rows="all").predict(new.with_columns(site=pl.lit("elsewhere"))) == -99).all()
