"""The analyses that refit, against brute force and simulation."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, LeaveOneOut, cross_val_predict, cross_validate
from sklearn.neighbors import KNeighborsClassifier

import foldwise as fw
from foldwise import running
from foldwise.analyses.permutation import shuffled_rows


def linear_sample(n=80, seed=0, slope=2.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, slope * X[:, 0] + rng.normal(size=n)


def test_nested_validation_equals_a_search_inside_each_fold():
    X, y = linear_sample(slope=0.4)
    grid = {"alpha": [0.1, 10, 30, 100, 1000]}
    selection = fw.evaluate(
        fw.Dataset.from_arrays(X, y), {"r": fw.Model(Ridge(), grid=grid)}, cv=KFold(4)
    ).select("mse")
    search = GridSearchCV(Ridge(), grid, cv=KFold(4), scoring="neg_mean_squared_error")
    plain = cross_validate(search, X, y, cv=KFold(4), scoring="neg_mean_squared_error", return_estimator=True)
    assert selection.nested.estimate.value == pytest.approx(-plain["test_score"].mean())
    winners = [f"r (alpha={each.best_params_['alpha']:g})" for each in plain["estimator"]]
    assert selection.nested.wins == {name: winners.count(name) for name in winners}
    assert len(set(winners)) > 1


def test_nested_validation_keeps_groups_whole_at_both_levels(survey, monkeypatch):
    seen, held_out = [], running.cross_validate

    def watch(candidates, data, folds, *others):
        seen.extend(set(data.groups[train]) & set(data.groups[validation]) for train, validation in folds)
        return held_out(candidates, data, folds, *others)

    monkeypatch.setattr(running, "cross_validate", watch)
    data = fw.Dataset(survey, target="mass", features=["depth"], groups="site")
    assert sum(fw.evaluate(data, ["ridge"]).select().nested.wins.values()) == 10
    assert len(seen) == 10 + 10 * (10 + 1) and not any(seen)


def test_the_permutation_test_finds_signal():
    selection = fw.evaluate(fw.Dataset.from_arrays(*linear_sample()), ["ridge:alpha=1,100"], cv=4).select()
    assert selection.permutation_test(39).p_value == 1 / 40


@pytest.mark.slow
def test_the_permutation_test_keeps_its_level_when_both_sides_have_group_effects():
    p_values = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        groups = np.repeat(np.arange(10), rng.integers(4, 12, 10))
        X, y = (rng.normal(size=10)[groups] + 0.2 * rng.normal(size=len(groups)) for _ in range(2))
        data = fw.Dataset.from_arrays(X[:, None], y, groups=groups)
        p_values.append(fw.evaluate(data, LinearRegression(), cv=5).select().permutation_test(19).p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.125
    assert 0.38 < np.mean(p_values) < 0.67


def test_shuffling_moves_whole_groups_and_keeps_a_series_in_order():
    groups, rng = np.repeat(np.arange(6), 5), np.random.default_rng(0)
    data = fw.Dataset.from_arrays(np.zeros((30, 1)), np.arange(30.0) / 7, groups=groups).data
    source = shuffled_rows(data, groups, rng)
    assert sorted(source) == list(range(30)) and (np.ptp(groups[source].reshape(6, 5), axis=1) == 0).all()
    series = fw.Dataset.from_arrays(np.zeros((30, 1)), np.arange(30.0) / 7, time=np.arange(30.0)).data
    assert (np.diff(shuffled_rows(series, groups, rng)) % 30 == 1).all()


def test_importance_is_the_known_rise_in_squared_error():
    X, y = linear_sample(n=2000)
    found = fw.evaluate(fw.Dataset.from_arrays(X, y), "linear").select("mse").importance
    assert found[0].feature == "x0" and found[0].value == pytest.approx(2 * 2.0**2, rel=0.08)
    assert all(abs(each.value) < 0.02 for each in found[1:])


def test_a_learning_curve_ends_at_the_cross_validated_scores():
    X, y = linear_sample()
    evaluation = fw.evaluate(fw.Dataset.from_arrays(X, y), "linear")
    curve = evaluation.select("mse").learning_curve
    assert [point.rows for point in curve] == [7, 14, 29, 50, 72]
    assert curve[-1].validation == pytest.approx(evaluation.scores("mse").score[0])
    assert curve[-1].train == pytest.approx(evaluation.scores("mse", training=True).score[0])
    assert curve[0].train < curve[-1].train < curve[-1].validation < curve[0].validation


def test_one_holdout_varies_far_more_than_k_fold():
    spread = fw.evaluate(fw.Dataset.from_arrays(*linear_sample()), "linear").select().holdout_spread(20)
    assert spread.holdout.std() > 5 * spread.kfold.std() > 0


@pytest.mark.parametrize("cv", [KFold(5), LeaveOneOut()])
def test_a_report_has_the_winners_training_scores(cv):
    X, y = linear_sample(40)
    selection = fw.evaluate(fw.Dataset.from_arrays(X, y), Ridge(), cv=cv).select("mse")
    plain = cross_validate(Ridge(), X, y, cv=cv, scoring="neg_mean_squared_error", return_train_score=True)
    ours = selection.to_dict()["candidates"][0]["metrics"]["mse"]
    assert (ours["train_mean"], ours["train_sd"]) == pytest.approx(
        (-plain["train_score"].mean(), plain["train_score"].std(ddof=1))
    )


def test_structured_estimates_show_random_folds_beside_them():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(15), 8)
    X = rng.normal(size=(15, 2))[groups] + 0.01 * rng.normal(size=(120, 2))
    data = fw.Dataset.from_arrays(X, rng.normal(size=15)[groups], groups=groups)
    result = fw.evaluate(data, "knn:k=1").select().to_dict()
    assert result["random_folds"]["score"] < 0.01 < 0.5 < result["estimate"]["value"]
    assert "groups" in result["estimate"]["purpose"]


def test_a_tuned_threshold_is_used_in_scores_and_predictions(survey):
    data = fw.Dataset(survey, target="seen", features=["depth", "cover"])
    costs = fw.Costs(false_positive=1, false_negative=9)
    selection = fw.evaluate(data, KNeighborsClassifier(15), cv=KFold(4)).select(threshold=costs)
    X, yes = survey["depth", "cover"].to_numpy(), (survey["seen"] == "yes").to_numpy()
    proba = cross_val_predict(KNeighborsClassifier(15), X, yes, cv=KFold(4), method="predict_proba")[:, 1]
    cost = min(np.mean(np.where(proba >= cut, ~yes, 9 * yes)) for cut in [*proba, 2])
    assert selection.score == pytest.approx(cost) and selection.threshold < 0.5
    error = selection.to_dict()["candidates"][0]["metrics"]["error"]["score"]
    assert error == pytest.approx(np.mean((proba >= selection.threshold) != yes))
    model = selection.fit()
    assert (
        (model.predict(survey) == "yes") == (model.predict_proba(survey)[:, 1] >= selection.threshold)
    ).all()


def test_leave_p_out_is_exact_for_knn_and_refused_at_once_for_the_rest(tmp_path):
    X, y = linear_sample(150)
    data = fw.Dataset.from_arrays(X, y > 0)
    model = fw.Model(KNeighborsClassifier(), grid={"n_neighbors": range(1, 12)})
    selection = fw.evaluate(data, {"knn": model}, cv=fw.LeavePOut(10)).select("error")
    assert selection.to_dict()["cv"]["splits"] == 1_169_554_298_222_310
    assert selection.report(tmp_path / "report.html").stat().st_size
    with pytest.raises(fw.InputError, match="sample"):
        fw.evaluate(data, ["logistic"], cv=fw.LeavePOut(10))


def test_named_intervals_are_given_on_request():
    selection = fw.evaluate(fw.Dataset.from_arrays(*linear_sample()), "linear").select(
        "mse", intervals=("corrected-t", "conservative-z")
    )
    found = selection.to_dict()["intervals"]
    assert [each["method"] for each in found] == ["corrected t", "conservative z"]
    assert all(each["low"] < selection.score < each["high"] for each in found)


@pytest.mark.parametrize("counts", [[1, 3, 5], [5, 1, 3], [3, 5, 1]])
def test_a_tie_goes_to_the_larger_k_in_any_order(counts):
    data = fw.Dataset.from_arrays(np.r_[0:10, 100:110][:, None], ["a"] * 10 + ["b"] * 10)
    result = fw.evaluate(data, {"knn": fw.Model("knn", grid={"k": counts})}).select("error").to_dict()
    assert result["selected"]["params"] == {"k": 5} and len(result["selected"]["ties"]) == 2


def test_among_perfect_models_the_simplest_family_wins():
    data = fw.Dataset.from_arrays(np.r_[0:20, 100:120][:, None], ["a"] * 20 + ["b"] * 20)
    selection = fw.evaluate(data, ["forest:trees=5", "knn:k=3", "logistic:C=10,1"], cv=4).select("error")
    assert selection.name == "logistic (C=1)"


@pytest.mark.parametrize(
    ("roles", "cv", "splits"), [({"groups": "site"}, 20, 20), ({"time": "year"}, "forward", 5)]
)
def test_inner_folds_shrink_to_fit(survey, roles, cv, splits):
    data = fw.Dataset(survey, target="mass", features=["depth"], **roles)
    assert sum(fw.evaluate(data, ["ridge:alpha=1,9"], cv=cv).select().nested.wins.values()) == splits


@pytest.mark.parametrize("n", [40, 100])
def test_a_constant_guess_is_estimated_at_chance(n):
    data = fw.Dataset.from_arrays(linear_sample(n)[0], ["no", "yes"] * (n // 2))
    evaluation = fw.evaluate(data, ["baseline"])
    assert evaluation.select("error").estimate.value == pytest.approx(0.5)
    assert evaluation.select("tss").estimate.value == pytest.approx(0, abs=1e-9)


def test_a_tuned_threshold_leaves_the_baseline_at_chance():
    groups = np.repeat(np.arange(8), 10)
    X, y = linear_sample(80)
    data = fw.Dataset.from_arrays(X, y + 3 * (groups % 2) > 1.5, groups=groups)
    selection = fw.evaluate(data, ["logistic:C=1"]).select(threshold="tss")
    assert selection.baseline.baseline == pytest.approx(0, abs=1e-9)


def test_leave_one_out_knn_has_every_metric_and_a_baseline():
    result = (
        fw.evaluate(fw.Dataset.from_arrays(*linear_sample()), "knn:scale=false", cv="loo")
        .select("mae")
        .to_dict()
    )
    assert result["baseline"]["beaten"] and result["candidates"][0]["metrics"]["mae"]["sd"] > 0


def test_the_spread_over_seeds_is_plotted_and_tabled():
    spread = fw.evaluate(fw.Dataset.from_arrays(*linear_sample()), "linear").select().holdout_spread(5)
    axes = spread.plot().axes[0]
    assert [line.get_xdata().tolist() for line in axes.lines] == [
        spread.holdout.tolist(),
        spread.kfold.tolist(),
    ]
    assert axes.get_xlabel() == "RMSE"
    assert spread.to_polars()["kfold"].to_list() == spread.kfold.tolist()
