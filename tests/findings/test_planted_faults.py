"""Each fault is planted in simulated data, beside an innocent table that looks like it."""

import json

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def linear(rng, rows=300, columns=3, noise=1.0):
    X = rng.normal(size=(rows, columns))
    return X, X.sum(axis=1) + noise * rng.normal(size=rows)


@pytest.mark.slow
@pytest.mark.parametrize("classify", [False, True])
def test_clean_tables_raise_nothing_and_cost_no_fit(found, refits, classify):
    for seed in range(15):
        rng = np.random.default_rng(seed)
        rows = int(rng.choice([100, 300, 1000]))
        X, y = linear(rng, rows)
        idle = {"site": rng.integers(20, size=rows), "year": rng.integers(1990, 2020, size=rows)}
        idle |= {"lon": rng.random(rows), "lat": rng.random(rows)}
        assert found(X, y > 0 if classify else y, columns=idle) == {}
        assert (
            found(X, y > 0 if classify else y, time=np.arange(rows) * 1.0, coords=rng.random((rows, 2))) == {}
        )
    assert refits == []


@pytest.mark.parametrize("disguise", [lambda y: 2 * y + 1, np.exp, lambda y: np.round(y, 1)])
def test_a_function_of_the_target_is_a_leak(found, rng, disguise):
    X, y = linear(rng)
    leak = found([*X.T, disguise(y)], y)["target-leak"]
    assert leak.evidence["predictors"] == ["v3"]
    assert json.loads(json.dumps(leak.to_dict(), allow_nan=False))["code"] == "target-leak"


@pytest.mark.parametrize("combine", [np.add, np.divide])
def test_a_sum_or_ratio_of_two_predictors_is_a_leak(found, rng, combine):
    X = rng.lognormal(size=(200, 5))
    assert found(X, combine(X[:, 1], X[:, 3]))["target-leak"].evidence["predictors"] == ["v1", "v3"]


@pytest.mark.parametrize("kind", ["cut", "code", "missing"])
def test_leaks_of_a_class(found, rng, kind):
    X, y = linear(rng)
    leak = {
        "cut": y,
        "code": (y > 1) * 5 + rng.integers(3, size=300),
        "missing": np.where(y > 1, X[:, 0], np.nan),
    }
    assert found([*X.T, leak[kind]], y > 1)["target-leak"].evidence["predictors"] == ["v3"]


def test_a_strong_predictor_is_no_leak(found, rng):
    assert found(*linear(rng, columns=1, noise=0.15)) == {}


def test_a_value_measured_once_per_group_is_no_leak(found, rng):
    groups = np.repeat(np.arange(12), 25)
    X, y = rng.normal(size=(12, 1))[groups], rng.normal(size=12)[groups]
    assert "target-leak" not in found(X, y, groups=groups, fold=groups % 3)


def test_copies_across_folds(found, rng):
    X, y = linear(rng, 200)
    rows = np.r_[:200, :40]
    fold = rng.permutation(240) % 3
    evidence = found(X[rows], y[rows], fold=fold)["duplicate-rows"].evidence
    assert evidence == {
        "copies": 40,
        "share_with_twin": pytest.approx(2 * np.sum(fold[:40] != fold[200:]) / 240),
    }
    assert "duplicate-rows" not in found(X[rows], y[rows], fold=rows % 3)


@pytest.mark.parametrize(("columns", "levels"), [(2, 30), (4, 5), (14, 2), (1, 200)])
def test_coarse_values_that_repeat_by_chance_are_no_copies(found, rng, columns, levels):
    hidden = rng.normal(size=(1500, 1))
    X = np.floor(levels / (1 + np.exp(-2 * hidden - rng.normal(size=(1500, columns)))))
    assert "duplicate-rows" not in found(X, hidden[:, 0] + rng.normal(size=1500) > 0)


@pytest.mark.parametrize("name", ["site", "Gewann"])
def test_groups_that_predictors_betray(found, rng, name):
    group = np.repeat(np.arange(40), 10)
    X = rng.normal(size=(40, 4))[group] + 0.1 * rng.normal(size=(400, 4))
    y = (rng.random(40) < 0.5)[group]
    labels, model = {name: np.array([f"g{each}" for each in group], dtype=object)}, KNeighborsClassifier()
    evidence = found(X, y, model=model, columns=labels)["undeclared-groups"].evidence
    assert evidence["columns"] == [name]
    assert evidence["random_folds"] < 0.05 and evidence["blocked_folds"] > 0.25
    assert "undeclared-groups" not in found(X, y, model=model, columns=labels, fold=group % 3)


def test_a_category_that_matters_is_no_group(found, rng, refits):
    X, y = linear(rng, 600)
    month = rng.integers(12, size=600)
    assert found([*X.T, month], y + month, names=["a", "b", "c", "month"]) == {}
    assert refits == []


def test_undeclared_time(found, rng):
    drifts = rng.normal(size=(400, 4)).cumsum(axis=0)
    dates = {"sampled": np.datetime64("2020-01-01", "us") + np.arange(400) * np.timedelta64(1, "D")}
    findings = found(drifts[:, 1:], drifts[:, 0], model=KNeighborsRegressor(), columns=dates)
    assert "--time sampled" in findings["undeclared-time"].remedy


def test_undeclared_coordinates_are_confirmed_on_a_sample(found, rng, refits):
    places = rng.random((6000, 2))
    y = np.sin(20 * places).sum(axis=1) + 0.2 * rng.normal(size=6000)
    findings = found(places, y, model=KNeighborsRegressor(), names=["UTM_X", "UTM_Y"])
    assert "--coords UTM_X,UTM_Y" in findings["undeclared-coords"].remedy
    assert refits == [2000, 2000]


def test_noise_is_no_better_than_the_baseline(found, rng):
    assert list(found(rng.normal(size=(200, 3)), rng.normal(size=200))) == ["no-better-than-baseline"]


def test_a_class_that_one_fold_holds_all_of(found, rng):
    X, y = linear(rng)
    labels, fold = (y > 0).astype(int), np.arange(300) % 3
    labels[:36:3] = 2
    findings = found(X, labels, fold=fold)
    assert findings["rare-class"].evidence == {"classes": [2], "rows": [12], "splits_without": [1]}
    assert findings["class-never-predicted"].evidence == {"classes": [2]}


def test_a_tree_that_memorises(found, rng):
    assert "overfitting" in found(*linear(rng, noise=3), model=DecisionTreeRegressor(random_state=0))
    assert "overfitting" not in found(*linear(rng, noise=0.1), model=DecisionTreeRegressor(random_state=0))


def test_heavy_smoothing_misses_the_extremes(found, rng):
    X, y = linear(rng, 600, noise=0.3)
    assert "misses-extremes" in found(X, y, model=KNeighborsRegressor(150))


def test_a_missing_slow_driver_leaves_runs(found, rng):
    X, y = linear(rng, noise=0.2)
    order, wave = rng.permutation(300), np.where(np.arange(300) // 50 % 2, 1.0, -1.0)
    assert found(X, y + wave[order], time=order * 1.0)["error-runs-in-time"].evidence["longest_run"] == 50
    places = rng.random((300, 2))
    assert "error-runs-in-space" in found(X, y + np.sin(9 * places[:, 0]), coords=places)


@pytest.mark.parametrize(
    ("rows", "cut", "small"), [(0, 0, False), (20, 0, True), (40, 0, False), (40, 3, True)]
)
def test_small_test_sets(found, rng, rows, cut, small):
    X, y = linear(rng)
    assert ("small-test-set" in found(X, y > cut, test_rows=rows)) == small
