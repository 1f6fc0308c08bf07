"""An effort as a role of the table."""

import re

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import PoissonRegressor

import foldwise as fw


@pytest.fixture
def traps():
    rng = np.random.default_rng(0)
    x, nights = rng.normal(size=200), rng.integers(1, 15, 200)
    return pl.DataFrame({"x": x, "nights": nights, "caught": rng.poisson(nights * np.exp(0.5 * x - 1))})


@pytest.mark.slow
def test_the_whole_default_list_predicts_a_rate(traps):
    evaluation = fw.evaluate(fw.Dataset(traps, "caught", effort="nights"))
    assert len({candidate.model for candidate in evaluation.held_out.candidates}) > 5
    assert {candidate.effort for candidate in evaluation.held_out.candidates} == {"nights"}
    selection = evaluation.select()
    result = selection.to_dict()
    assert (result["features"], result["roles"]["effort"], result["baseline"]["effort"]) == (
        ["x"],
        "nights",
        "nights",
    )
    x = np.linspace(-1, 1, 41)
    one, ten = (selection.fit().predict(pl.DataFrame({"x": x, "nights": nights})) for nights in (1, 10))
    assert ten == pytest.approx(10 * one) and np.abs(one / np.exp(0.5 * x - 1) - 1).mean() < 0.15


def test_it_is_each_models_offset(traps):
    own = PoissonRegressor(alpha=0)
    by_role = fw.evaluate(fw.Dataset(traps, "caught", effort="nights"), {"a": "baseline", "b": own})
    stated = {"a": "baseline:offset=nights", "b": fw.Model(own, offset="nights")}
    by_model = fw.evaluate(fw.Dataset(traps, "caught"), stated)
    arrays = fw.Dataset.from_arrays(traps[["x"]].to_numpy(), traps["caught"], effort=traps["nights"])
    for other in (by_model, fw.evaluate(arrays, {"a": "baseline", "b": own})):
        assert by_role.scores().per_split == pytest.approx(other.scores().per_split)


def test_rows_without_one_are_dropped_and_counted(traps):
    dataset = fw.Dataset(
        traps.with_columns(nights=pl.when(pl.col("x") < 1).then("nights")), "caught", effort="nights"
    )
    dropped = int((traps["x"] >= 1).sum())
    assert len(dataset) == 200 - dropped and any(
        f"{dropped} rows without an effort" in note for note in dataset.notes
    )


def test_a_few_small_counts_are_not_classes(traps):
    table = traps.with_columns(pl.col("caught").clip(0, 2))
    assert (
        fw.Dataset(table, "caught").data.classes
        and not fw.Dataset(table, "caught", effort="nights").data.classes
    )


def test_it_is_a_predictor_too_only_if_the_features_name_it(traps):
    dataset = fw.Dataset(traps, "caught", effort="nights", features=["x", "nights"])
    assert fw.evaluate(dataset, "poisson").select().fit().features == ("x", "nights")


@pytest.mark.parametrize(
    ("edit", "roles", "model", "says"),
    [
        (pl.col("nights").log(), {}, "poisson", "not its log"),
        (pl.col("nights"), {"weights": "nights"}, "poisson", "only that role"),
        (pl.col("nights"), {}, "ridge:transform=log1p", "leave out its transform"),
    ],
)
def test_what_has_no_rate_is_refused(traps, edit, roles, model, says):
    with pytest.raises(fw.InputError, match=says):
        fw.evaluate(fw.Dataset(traps.with_columns(edit), "caught", effort="nights", **roles), model)


def test_a_new_row_without_one_gets_no_prediction(traps):
    model = fw.evaluate(fw.Dataset(traps, "caught", effort="nights"), "poisson").select().fit()
    columns = model.columns(pl.DataFrame({"x": 0.0, "nights": [None, 3]}))
    for name in ("predicted", "low", "high"):
        assert np.isnan(columns[name]).tolist() == [True, False]


@pytest.mark.slow
@pytest.mark.parametrize("separate", [False, True])
@pytest.mark.parametrize("as_role", [False, True])
def test_rows_without_an_effort_are_dropped_and_counted(as_role, separate, tmp_path):
    rng = np.random.default_rng(0)
    depth, hours = rng.uniform(0, 2, 150), rng.uniform(1, 5, 150)
    table = pl.DataFrame({"depth": depth, "hours": hours, "fish": rng.poisson(hours * np.exp(1 + depth))})
    table = table.with_columns(hours=pl.when(pl.Series(np.arange(150) % 10 > 0)).then("hours"))
    table = table.with_columns(set=pl.Series(np.repeat(["train", "test", "new"], [80, 40, 30])))

    def outcome(rows, name):
        def dataset(*sets):
            some = rows.filter(pl.col("set").is_in(sets))
            return fw.Dataset(some, "fish", features=["depth"], effort="hours" if as_role else None)

        path = tmp_path / name / "study"
        path.parent.mkdir()
        if separate:
            study = fw.Study(dataset("train"), test_data=dataset("test"), path=path)
        else:
            study = fw.Study(dataset("train", "test"), test_column="set", path=path)
        models = ["poisson", "linear"] if as_role else ["poisson:offset=hours", "linear"]
        result = study.test(study.select(models, learning_curve=False)).to_dict()
        new = fw.open_study(path).score(rows.filter(set="new"), rows="all")
        scores = [result["estimate"]["value"], result["test"]["score"], new.score]
        return scores, result["rows"], [*result["notes"], *new["notes"]]

    scores, counts, notes = outcome(table, "gaps")
    assert scores == pytest.approx(outcome(table.drop_nulls(), "clean")[0])
    assert (counts["train"], counts["test"], counts["left_out"]) == (72, 36, 0)
    dropped = [re.search(r"ropped (\d+) rows without an effort in 'hours'", note) for note in notes]
    assert [int(match[1]) for match in dropped if match] == ([8, 4, 3] if separate else [12, 3])
