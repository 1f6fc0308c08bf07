"""The verdict on the baseline is true for every metric, and the same wherever it is shown."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import f1_score, mean_pinball_loss

import foldwise as fw
from foldwise.report import tables, text


def noise(seed, target, n_rows=200, **roles):
    rng = np.random.default_rng(seed)
    table = pl.DataFrame(rng.normal(size=(n_rows, 3)), schema=["a", "b", "c"])
    return fw.Dataset(table.with_columns(y=target(rng, n_rows)), target="y", **roles)


def rare(rng, n_rows):
    return np.where(rng.random(n_rows) < 0.3, "yes", "no")


def skewed(rng, n_rows):
    return rng.lognormal(0, 1.2, n_rows)


def many(rng, n_rows):
    return rng.choice(list("abcde"), n_rows, p=[0.4, 0.3, 0.1, 0.1, 0.1])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "model", "metric"),
    [
        (rare, "knn", "f1"),
        (rare, "knn", "recall"),
        (rare, "knn", "precision"),
        (many, "knn", "f1"),
        (many, "knn", "precision"),
        (skewed, "ridge:transform=log", "mae"),
        (skewed, "ridge:transform=log", "within:0.3"),
        (
            skewed,
            "ridge:transform=log",
            fw.own_metric(lambda y, found: np.mean(abs(y - found)), better="lower"),
        ),
    ],
)
def test_noise_does_not_beat_the_baseline(target, model, metric):
    wins = [fw.evaluate(noise(seed, target), model).select(metric).baseline.beats for seed in range(6)]
    assert wins == [False] * 6


def test_the_baseline_scores_what_its_rule_scores_by_hand():
    data = noise(0, rare)
    found, y = fw.evaluate(data, "knn").select("f1").baseline, data.data.y
    assert (found.rule, found.baseline) == ("always predicts 'yes'", pytest.approx(f1_score(y, y * 0 + 1)))

    def pinball(observed, predicted):
        return mean_pinball_loss(observed, predicted, alpha=0.9)

    evaluation = fw.evaluate(noise(0, skewed, 60), "linear")
    found = evaluation.select(fw.own_metric(pinball, better="lower")).baseline
    y, folds = evaluation.held_out.data.y, evaluation.folds
    level = float(found.rule.split()[2])
    by_hand = [
        np.full(len(rows), np.quantile(y[train], level, method="inverted_cdf")) for train, rows in folds
    ]
    assert level == pytest.approx(0.9, abs=0.03)
    assert found.baseline == pytest.approx(pinball(y[folds.layout.rows], np.concatenate(by_hand)))


@pytest.mark.parametrize(("metric", "rate"), [("poisson_deviance", np.average), ("mae", None)])
def test_the_baseline_is_scored_on_the_test_rows_too(metric, rate):
    from sklearn.metrics import mean_absolute_error, mean_poisson_deviance

    rng = np.random.default_rng(0)
    depth, hours = rng.normal(size=300), rng.uniform(1, 5, 300)
    fish = rng.poisson(hours * np.exp(depth)) * 1.0
    test = np.arange(300) >= 240
    table = pl.DataFrame(
        {"depth": depth, "hours": hours, "fish": fish, "part": np.where(test, "test", "train")}
    )
    study = fw.Study(fw.Dataset(table, target="fish", task="regression"), test_column="part")
    result = study.test(study.evaluate("poisson:offset=hours").select(metric)).to_dict()
    rates, weights = (fish / hours)[~test], hours[~test]
    if rate:
        expected = mean_poisson_deviance(fish[test], rate(rates, weights=weights) * hours[test])
    else:
        median = min(rates, key=lambda each: np.sum(weights * abs(rates - each)))
        expected = mean_absolute_error(fish[test], median * hours[test])
    assert result["test"]["baseline"] == pytest.approx(expected)
    assert any("The baseline scores" in line for line in text.test_remarks(result, result["test"]))


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["rmse", "mae"])
def test_the_table_of_models_and_the_verdict_agree(metric):
    outcomes = set()
    for seed in range(8):
        rng = np.random.default_rng(seed)
        table = pl.DataFrame(
            {"x": (x := rng.normal(size=120)), "y": (0.3 + seed / 8) * x + rng.normal(size=120)}
        )
        selection = fw.evaluate(fw.Dataset(table, target="y"), ["baseline", "ridge", "knn"]).select(metric)
        result = selection.to_dict()
        beaten = result["baseline"]["beaten"]
        (row,) = (each for each in tables.ranking(result).rows if each[0].startswith("baseline"))
        (line,) = (each for each in result["comparison"] if each["model"] == "baseline")
        assert (row[-1] == "worse") == beaten == (line["low"] > 0)
        assert (
            ("baseline" in result["indistinguishable"])
            == (0 in selection.comparison.indistinguishable)
            != beaten
        )
        outcomes.add(beaten)
    assert outcomes == {True, False}


def test_a_metric_that_one_class_makes_perfect_is_said_to_be_unbeatable():
    (finding,) = (
        each
        for each in fw.evaluate(noise(0, rare), "knn").select("recall").findings
        if each["code"] == "no-better-than-baseline"
    )
    assert "No model can beat it on recall" in finding["remedy"]


def test_an_effort_that_any_candidate_names_is_the_baselines_too():
    rng = np.random.default_rng(0)
    hours = rng.uniform(1, 20, 300)
    table = pl.DataFrame({"hours": hours, "a": rng.normal(size=300), "y": rng.poisson(2 * hours)})
    study = fw.Study(fw.Dataset(table, target="y", task="regression"))
    selection = study.evaluate(["knn:k=1,offset=hours", "linear"]).select()
    assert (selection.name, selection.baseline.beats) == ("linear", False)
    assert selection.baseline.rule == "predicts the mean rate times 'hours'"
    test = study.test(selection).to_dict()["test"]
    assert test["baseline"] == pytest.approx(test["score"], rel=0.05)


def test_a_baseline_that_is_clearly_better_is_said_to_be():
    result = fw.evaluate(noise(0, rare), ["baseline", "knn:k=1"]).select("recall").to_dict()
    assert tables.ranking(result).rows[0][::3] == ["baseline that always predicts 'yes'", "better"]
    assert "clearly worse" in text.gist(result) and "clearly worse" in text.verdict(result)
    assert any("clearly worse than the baseline" in finding["message"] for finding in result["findings"])
    alone = fw.evaluate(noise(0, rare), ["baseline", "logistic:C=1e-6"]).select("recall").to_dict()
    assert "One that always predicts 'yes' scores 1." in text.verdict(alone)


def test_a_model_that_clearly_loses_on_an_error_metric_is_said_to():
    rng = np.random.default_rng(0)
    table = pl.DataFrame({"a": rng.normal(size=600), "y": rng.normal(size=600)})
    result = fw.evaluate(fw.Dataset(table, target="y"), ["knn:k=1"]).select("rmse").to_dict()
    assert "clearly worse" in text.verdict(result)
    assert any("clearly worse than the baseline" in finding["message"] for finding in result["findings"])
