"""The default comparison chooses the blend, unless a model is clearly better, and names a simpler one."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.report import text
from foldwise.selection.blending import with_blend
from foldwise.selection.choice import choose
from foldwise.selection.estimate import estimate

KELP = Path(__file__).parents[2] / "examples" / "kelp.csv"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def kelp():
    return fw.Study(fw.Dataset(KELP, target="status")).evaluate()


def numbers(target, rows=150, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    return fw.Dataset(pl.DataFrame(X).with_columns(y=target(X, rng)), target="y")


def test_on_kelp_the_blend_is_chosen_and_logistic_regression_is_the_simpler_choice(kelp):
    result = kelp.select().to_dict()
    assert result["selected"]["name"] == "blend"
    assert result["simplest"].startswith("logistic") and result["simplest"] in result["indistinguishable"]
    option = shlex.split(text.choice(result).rpartition("select with ")[2].rstrip("."))
    assert option[0] == "--model"
    assert fw.Study(fw.Dataset(KELP, target="status")).select(option[1]).name == result["simplest"]


def test_a_narrow_lead_loses_by_default_but_not_under_one_se_or_in_a_named_list():
    data = numbers(lambda X, rng: X[:, 0] + rng.normal(size=len(X)))
    evaluation = fw.evaluate(data)
    choice = evaluation.select().choice
    assert (choice.candidate.name, choice.ground) == ("blend", "blend-unbeaten")
    assert 0 < choice.score - choice.scores.min() < choice.head_starts[-1]
    assert evaluation.select(rule="one-se").model == "ridge"
    named = fw.evaluate(data, ["ridge", "kernel", "extratrees", "blend"]).select().choice
    assert named.ground == "best" and named.score == named.scores.min() and not named.head_starts.any()


def test_a_clear_lead_wins(kelp):
    held_out = kelp.held_out
    truth = np.eye(2)[held_out.data.y[held_out.folds.layout.rows]]
    blocks = list(held_out.blocks)
    blocks[1] = replace(blocks[1], proba=(blocks[1].proba + truth) / 2)
    choice = choose(replace(held_out, blocks=blocks), prefer_blend=True)
    assert (choice.candidate.model, choice.ground) == ("logistic", "best")


def test_a_steady_lead_wins_by_a_metric_that_the_mean_does_not_suit():
    data = numbers(lambda X, rng: np.exp(X[:, 0] / 2 + 1.5 * rng.normal(size=len(X))))
    evaluation = fw.evaluate(data, ["ridge:transform=log", "ridge", "kernel", "blend"])
    choice = choose(evaluation.held_out, "mae", prefer_blend=True)
    assert choice.candidate.source.transform == "log"


@pytest.mark.parametrize("seed", range(3))
def test_on_noise_nothing_beats_the_baseline(seed):
    selection = fw.evaluate(numbers(lambda X, rng: rng.normal(size=len(X)), seed=seed)).select()
    result, scores = selection.to_dict(), selection.choice.scores
    assert not result["baseline"]["beaten"] and result["simplest"] == "baseline"
    assert (selection.name == "baseline") == (scores[0] <= scores[-1])


def test_the_weights_lean_further_towards_equal_ones_where_rows_share_few_groups():
    data = numbers(lambda X, rng: np.sin(2 * X[:, 0]) + rng.normal(size=len(X)))
    held_out = fw.evaluate(data, ["ridge", "gam", "kernel", "knn"]).held_out
    grouped = replace(held_out, folds=replace(held_out.folds, units=np.arange(150) % 5))
    by_row, by_group = (with_blend(run, "blend", shrunk=True).candidates[-1] for run in (held_out, grouped))
    assert np.square(by_group.weights).sum() < np.square(by_row.weights).sum()


def test_one_wild_prediction_of_the_blend_does_not_hide_a_clear_lead():
    held_out = fw.evaluate(numbers(lambda X, rng: rng.poisson(np.exp(1 + X[:, 0])))).held_out
    assert len(held_out.candidates[-1].members) > 1
    predicted = held_out.blocks[-1].predicted.copy()
    predicted[0, 0] = 1e6
    blocks = [*held_out.blocks[:-1], replace(held_out.blocks[-1], predicted=predicted)]
    for metric in ("rmse", "mae", "poisson_deviance"):
        choice = choose(replace(held_out, blocks=blocks), metric, prefer_blend=True)
        assert choice.score == np.nanmin(choice.scores) < choice.scores[0], metric


def test_the_threshold_and_the_error_rate_are_told_of_the_blend_before_another_model_is_named(kelp):
    result = kelp.select(threshold=0.4, metric="brier").to_dict()
    of_blend, _, of_other = text.choice(result, in_full=True).partition(" The simplest model")
    assert "It predicts" in of_blend and "Its error rate" in of_blend
    assert of_other.endswith("--model logistic.")


def test_the_baseline_is_never_offered_in_place_of_a_blend(kelp):
    result = kelp.select().to_dict() | {"simplest": "baseline"}
    assert "The best single model" in text.choice(result) and "baseline" not in text.choice(result)


def test_a_named_list_gets_no_option_that_would_lose_its_settings():
    data = numbers(lambda X, rng: X[:, 0] + np.abs(X[:, 1]) + rng.normal(size=len(X)))
    result = fw.evaluate(data, ["ridge:alpha=0.5,scale=false", "knn:k=4", "blend"]).select().to_dict()
    assert result["selected"]["name"] == "blend"
    assert text.choice(result).endswith("select with that model alone.")


def test_a_baseline_that_another_model_outscored_is_not_called_the_best():
    data = numbers(lambda X, rng: X[:, 0] / 4 + rng.normal(size=len(X)))
    result = fw.evaluate(data, ["baseline", "linear"]).select(rule="one-se").to_dict()
    baseline, linear = result["candidates"]
    assert result["selected"]["name"] == "baseline" and linear["score"] < baseline["score"]
    assert text.gist(result).startswith("No model predicts y clearly better than the baseline")


def test_a_rival_with_one_wild_prediction_leaves_the_estimate_as_it_is_without_that_rival():
    data = numbers(lambda X, rng: X[:, 0] + rng.normal(size=len(X)))
    held_out = fw.evaluate(data, ["knn:k=5,15", "linear"]).held_out
    predicted = held_out.blocks[-1].predicted.copy()
    predicted[0, 0] = 1e6
    blocks = [*held_out.blocks[:-1], replace(held_out.blocks[-1], predicted=predicted)]
    with_rival = estimate(choose(replace(held_out, blocks=blocks)))
    without = estimate(choose(fw.evaluate(data, "knn:k=5,15").held_out))
    assert (with_rival.value, with_rival.high) == pytest.approx((without.value, without.high))


def test_a_member_that_extrapolates_wildly_does_not_take_the_blend_with_it(tmp_path):
    rng = np.random.default_rng(1)
    area = np.exp(rng.normal(size=150))
    rows = pl.DataFrame({"area": area, "y": rng.poisson(3 + area)})
    selection = fw.Study(fw.Dataset(rows, target="y"), path=tmp_path / "study").select()
    far = pl.DataFrame({"area": [1_000.0]})
    assert max(member.predict(far.to_numpy())[0] for member in selection.fit().estimator.inner) > 1e6
    predicted = selection.fit().predict(far)
    assert predicted[0] < 2 * rows["y"].max()
    np.testing.assert_allclose(fw.open_study(tmp_path / "study").fit().predict(far), predicted)
