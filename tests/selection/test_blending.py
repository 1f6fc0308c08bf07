"""A blend's weights, its honest score, and its life as an ordinary model."""

import json
import pickle

import numpy as np
import polars as pl
import pytest
from scipy.optimize import minimize
from sklearn.svm import LinearSVC

import foldwise as fw
from foldwise.cli import run
from foldwise.report import text

HALVES = ["linear:features=a", "linear:features=b", "blend"]


def table(seed=0, n_rows=200):
    """Each half of the predictors has all of the signal, and its own noise."""
    rng = np.random.default_rng(seed)
    signal, first, second, noise = rng.normal(size=(4, n_rows))
    return pl.DataFrame({"a": signal + first, "b": signal + 1.3 * second, "y": signal + noise / 3})


def test_its_weights_are_the_best_to_within_a_step():
    evaluation = fw.evaluate(fw.Dataset(table(), target="y"), HALVES)
    held_out = evaluation.held_out
    first, second = (held_out.predictions(each).predicted[0] for each in (0, 1))
    y = held_out.data.y[held_out.folds.layout.rows]
    best = minimize(lambda share: np.mean((share * first + (1 - share) * second - y) ** 2), 0.5).x[0]
    members = evaluation.select().to_dict()["selected"]["members"]
    assert [each["name"] for each in members] == HALVES[:2]
    assert [each["weight"] for each in members] == pytest.approx([best, 1 - best], abs=0.05)


def test_a_rows_blended_prediction_does_not_use_its_own_target():
    from dataclasses import replace

    from foldwise.selection.blending import with_blend

    held_out = fw.evaluate(fw.Dataset(table(), target="y"), HALVES[:2]).held_out
    rows, own = held_out.folds.layout.rows, held_out.folds.layout.span(0)
    y = held_out.data.y.copy()
    y[rows[own]] = 9 * held_out.predictions(1).predicted[0, own]
    changed = replace(held_out, data=replace(held_out.data, y=y))
    before, after = (with_blend(each, "blend").predictions(2).predicted[0] for each in (held_out, changed))
    assert np.array_equal(before[own], after[own]) and not np.allclose(before, after)


@pytest.mark.slow
@pytest.mark.parametrize("classes", [False, True])
def test_it_is_stored_tested_and_used_like_any_model(tmp_path, capsys, classes):
    rows, models = table(n_rows=600), HALVES
    if classes:
        rows, models = (
            rows.with_columns(pl.col("y") > 0),
            [each.replace("linear", "logistic") for each in HALVES],
        )
    rows.write_csv(path := tmp_path / "rows.csv")
    study = fw.Study(fw.Dataset(path, target="y"), path=tmp_path / "study")
    selection = study.evaluate(models).select()
    model, result = selection.fit(), selection.to_dict()

    def answer(each):
        return each.predict_proba(rows)[:, 1] if classes else each.predict(rows)

    members = [answer(study.evaluate(each).select().fit()) for each in models[:2]]
    study.save(selection)
    by_hand = np.dot([each["weight"] for each in result["selected"]["members"]], members)
    for each in (
        model,
        pickle.loads(pickle.dumps(model)),
        fw.open_study(tmp_path / "study").fit(),
        model.estimator,
    ):
        assert answer(each) == pytest.approx(by_hand)
    assert run(["test", str(tmp_path / "study"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["test"]["score"] == study.test(selection).score
    assert [each["feature"] for each in result["importance"]] == ["a", "b"]
    which = "best single model" if result["simplest"] == "blend" else "simplest model not shown to be worse"
    assert f"The {which}, {models[0]}" in text.choice(result) and (result["simplest"] != "blend") == classes


def test_ties_and_one_se_prefer_a_single_model():
    data = fw.Dataset(table(n_rows=40), target="y")
    evaluation = fw.evaluate(data, HALVES)
    assert evaluation.select().name == "blend"
    assert evaluation.select(rule="one-se").name == HALVES[0]
    same = fw.evaluate(data, {"one": "linear", "two": "linear", "blend": "blend"}).select()
    assert same.name == "one" and "blend" in same.to_dict()["selected"]["ties"]


def test_nested_validation_learns_the_weights_again():
    nested = fw.evaluate(fw.Dataset(table(), target="y"), HALVES, cv=4).select().nested
    assert nested.wins == {"blend": 4}


def test_models_without_probabilities_are_left_out_and_one_model_is_no_blend():
    data = fw.Dataset(table().with_columns(pl.col("y") > 0), target="y")
    result = fw.evaluate(data, ["logistic:C=1", LinearSVC(), "blend"]).to_dict()
    assert "two candidates with probabilities" in result["candidates"][-1]["failure"]
    with pytest.raises(fw.InputError, match="no settings"):
        fw.evaluate(data, ["logistic", "blend:steps=3"])
