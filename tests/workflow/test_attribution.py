"""A result belongs to the model, metric and rows that made it, and to no other."""

from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn import metrics
from sklearn.linear_model import Ridge

import foldwise as fw
from foldwise.core.fingerprint import fingerprint


def dataset(table, target, **roles):
    return fw.Dataset(table, target=target, features=["depth", "cover"], **roles)


@pytest.fixture
def no_pages(monkeypatch):
    monkeypatch.setattr("foldwise.report.page.render", lambda *values: "")


def test_another_seed_is_another_forest_but_the_same_regression(survey, tmp_path, no_pages):
    def tested(model, seed, folder):
        study = fw.Study(dataset(survey, "seen"), seed=seed, path=tmp_path / folder / "study")
        return study.test(study.evaluate(model, cv=2).select(learning_curve=False))

    tested("forest:trees=3,leaf=2", 0, "forest")
    with pytest.raises(fw.SealError, match="or seed"):
        tested("forest:trees=3,leaf=2", 1, "forest")
    first, again = tested("logistic:C=1", 0, "line"), tested("logistic:model__C=1.0", 1, "line")
    assert (again.score, again.opened) == (first.score, 1)


def test_the_other_positive_class_gets_its_own_scores(survey, tmp_path, no_pages):
    def tested(positive, **options):
        study = fw.Study(
            dataset(survey, "seen", positive=positive), path=tmp_path / str(len(options)) / "study"
        )
        return study.test(study.evaluate("logistic:C=1", cv=2).select(**options))

    yes, no = tested("yes"), tested("no")
    assert no.metrics["recall"] == yes.metrics["specificity"] != yes.metrics["recall"] and no.opened == 1
    tested("yes", threshold=0.3)
    with pytest.raises(fw.SealError):
        tested("no", threshold=0.3)


def test_own_metrics_of_one_name_get_their_own_scores(survey):
    study = fw.Study(dataset(survey, "mass"))
    evaluation = study.evaluate("linear", cv=2)
    for power, name in ((1, "mae"), (2, "mse")):
        own = fw.own_metric(lambda y, z, power=power: np.mean(abs(y - z) ** power), better="lower")
        final = study.test(evaluation.select(own))
        assert final.score == pytest.approx(final.metrics[name]) and final.opened == 1


def test_functions_differ_by_the_values_that_they_hold():
    def scaled(factor):
        return lambda values: values * factor

    for make in (scaled, lambda digits: partial(np.round, decimals=digits)):
        assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_a_third_class_in_the_test_rows_leaves_two_class_metrics_their_meaning(survey):
    test = survey[90:].with_columns(seen=pl.when(pl.col("depth") < 9).then(pl.lit("maybe")).otherwise("seen"))
    study = fw.Study(dataset(survey[:90], "seen"), test_data=dataset(test, "seen"))
    selection = study.evaluate("logistic:C=1", cv=2).select()
    final, model, seen = study.test(selection), selection.fit(), test["seen"].to_numpy()
    proba, predicted = model.predict_proba(test)[:, 1], model.predict(test)
    assert final.score == pytest.approx(np.mean((proba - (seen == "yes")) ** 2))
    assert final.metrics["f1"] == pytest.approx(metrics.f1_score(seen == "yes", predicted == "yes"))
    assert final.metrics["error"] == pytest.approx(np.mean(seen != predicted))
    assert "'maybe'" in final.to_dict()["test"]["notes"][0]


def test_changing_an_estimator_later_leaves_the_selection_alone(survey):
    ridge = Ridge(alpha=2)
    selection = fw.evaluate(dataset(survey, "mass"), ridge, cv=2).select()
    ridge.set_params(alpha=1e9)
    assert selection.fit().estimator.alpha == 2


@pytest.mark.parametrize("other", ["baseline:strategy=nonsense", "baseline:strategy=constant,constant=100"])
def test_the_yardstick_is_always_the_plain_baseline(survey, other):
    plain, beside = (
        fw.evaluate(dataset(survey, "mass"), [name, "linear"], cv=3).select().to_dict()["baseline"]
        for name in ("baseline", other)
    )
    assert beside == pytest.approx(plain)


def test_numpy_numbers_in_a_grid_are_ranked_by_simplicity(survey):
    model = fw.Model("knn", grid={"k": list(np.arange(1, 4))})
    assert fw.evaluate(dataset(survey, "seen"), model, cv=2).held_out.simplicity.tolist() == [2, 1, 0]


def test_effort_and_fold_columns_never_become_predictors(survey):
    data = fw.Dataset(survey.select("fish", "hours", "depth", "year", same=1), target="fish")
    models = ["poisson:offset=hours,alpha=1", "linear:features=same,depth"]
    evaluation = fw.evaluate(data, models, cv=fw.Predefined("year").folds(data))
    assert [each.features for each in evaluation.held_out.candidates] == [("depth",), ("same", "depth")]


def test_permuted_counts_keep_their_effort_in_arrays_too(survey):
    table = survey.select("depth", "hours", "fish")
    arrays = fw.Dataset.from_arrays(
        table[:, :2].to_numpy(), table["fish"].to_numpy(), features=["depth", "hours"], task="regression"
    )
    first, second = (
        fw.evaluate(data, "poisson:offset=hours,alpha=1", cv=2).select().permutation_test(19).scores
        for data in (fw.Dataset(table, target="fish"), arrays)
    )
    assert second == pytest.approx(first)


def test_a_permutation_test_keeps_ready_made_folds(survey):
    data = dataset(survey, "seen")
    folds = fw.KFold(2).folds(data)
    first, second = (
        fw.evaluate(data, "knn:k=5", cv=cv).select().permutation_test(19).scores
        for cv in (folds, list(folds))
    )
    assert first == pytest.approx(second)


def test_a_stored_model_reads_an_array_as_the_live_one_does(survey, tmp_path, no_pages):
    X = survey.select("depth", "cover").to_numpy()
    study = fw.Study(fw.Dataset.from_arrays(X, survey["mass"].to_numpy()), path=tmp_path)
    live = study.evaluate("linear:features=x1,x0", cv=2).select().fit()
    expected = live.estimator.inner.predict(X[:, ::-1])
    assert live.predict(X) == pytest.approx(expected)
    assert fw.open_study(tmp_path).fit().predict(X) == pytest.approx(expected)


def test_python_and_the_report_have_the_same_findings(survey, tmp_path):
    noise = survey.with_columns(mass=np.random.default_rng(0).normal(size=len(survey)))
    selection = fw.evaluate(dataset(noise, "mass"), "knn:k=1", cv=2).select(learning_curve=False)
    assert "overfitting" in [each["code"] for each in selection.findings]
    assert selection.findings == selection.report_values()[0]["findings"]
    assert "[overfitting]" in str(selection)


@pytest.mark.parametrize("options", [{"permutations": 5}, {"intervals": "student"}])
def test_an_impossible_analysis_is_refused_by_select_itself(survey, options):
    with pytest.raises(fw.InputError, match=r"at least 19|'student'"):
        fw.evaluate(dataset(survey, "mass"), "linear", cv=2).select(**options)
