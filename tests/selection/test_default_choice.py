"""The default comparison chooses the blend, unless a model is clearly better, and names a simpler one."""

import shlex
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.report import text
from foldwise.selection.choice import choose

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
    assert named.score == named.scores.min() < named.scores[-1]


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
