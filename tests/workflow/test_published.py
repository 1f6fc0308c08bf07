"""Figures from lessons and textbooks, through the public interface."""

import numpy as np
import polars as pl
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler

import foldwise as fw

KELP_ERRORS = (
    "75 83 64 68 62 62 64 64 61 62 57 61 61 57 56 58 55 56 52 51 56 57 55 55 56 58 56 57 52 54 51 "
    "56 56 56 58 60 60 61 61 61 57 55 56 57 58 58 59 57 59 59"
)


def close(value, digits=6):
    return pytest.approx(value, abs=0.6 * 10**-digits)


@pytest.fixture
def kelp(shared):
    data = fw.Dataset(shared / "data/kelp_with_folds.csv", target="status", drop=["upwelling", "split_order"])
    study = fw.Study(data, test_column="split")
    return study, lambda models: study.evaluate(models, cv=fw.Predefined("fold"))


def knn(counts, *steps):
    return {"knn": fw.Model(make_pipeline(*steps, KNeighborsClassifier()), grid={"n_neighbors": counts})}


def test_kelp_errors_for_every_k_and_the_tie_goes_to_the_larger(kelp):
    study, evaluate = kelp
    evaluation = evaluate(knn(range(1, 51)))
    assert (evaluation.scores("error").score * 210).round().tolist() == list(map(int, KELP_ERRORS.split()))
    selection = evaluation.select("error")
    result = study.test(selection).to_dict()
    assert result["selected"]["params"] == {"n_neighbors": 31}
    assert result["selected"]["ties"] == ["knn (n_neighbors=20)"]
    assert result["features"] == ["temp_anomaly", "nitrate"]
    assert result["test"]["score"] == close(0.322222)
    assert {each["engine"] for each in result["candidates"]} == {"knn"}


def test_kelp_k_20(kelp):
    study, evaluate = kelp
    selection = evaluate(knn([20])).select("error")
    assert selection.score == close(0.242857)
    assert study.test(selection).score == close(0.333333)


def test_kelp_with_scaling_inside_the_folds(kelp):
    errors = kelp[1](knn(range(1, 51), StandardScaler())).scores("error").score
    assert errors.min() == close(0.2476, 4)
    assert errors[23 - 1] == errors.min()


def test_kelp_logistic_and_the_threshold_mistake(kelp, shared):
    study, evaluate = kelp
    models = {"both": LogisticRegression(), "one": fw.Model(LogisticRegression(), features=["temp_anomaly"])}
    evaluation = evaluate(models)
    assert evaluation.scores("error").score.tolist() == [close(0.242857), close(0.295238)]
    selection = evaluation.select("accuracy")
    assert study.test(selection).score == close(0.711111)

    # The study offers no way to tune on its test rows, so the mistake is made outside it.
    test = pl.read_csv(shared / "data/kelp_with_folds.csv").filter(pl.col("split") == "test")
    proba, healthy = selection.fit().predict_proba(test)[:, 1], (test["status"] == "healthy").to_numpy()
    assert max(np.mean((proba >= cut) == healthy) for cut in proba) == close(0.722222)
    assert any(
        np.mean(((side > 0.59404) == (side is proba)) == healthy) == close(0.722222)
        for side in (proba, 1 - proba)
    )


@pytest.fixture
def sakura(shared):
    table = pl.read_csv(shared / "data/sakura_with_folds.csv", infer_schema_length=None)
    data = fw.Dataset(shared / "data/sakura_with_folds.csv", target="flowavg", features=["temperature"])
    return table, data, fw.Study(data, test_column="split")


def test_cherry_blossom_table(sakura):
    table, _, study = sakura
    train = table.filter(pl.col("split") == "train")
    held = [
        ((train["fold"] == k) | (train["also_fold"] == k)).fill_null(False).to_numpy() for k in range(1, 11)
    ]
    pairs = [(np.flatnonzero(~each), np.flatnonzero(each)) for each in held]
    selection = study.evaluate({"line": LinearRegression()}, cv=pairs, train_scores=True).select()
    result = study.test(selection).to_dict()
    published = {
        "mae": (1.695998, 2.239696, 0.0482364, 2.263306, 0.421513),
        "mbe": (0.0971036, 0, 0, 0.000419595, 0.910229),
        "mse": (4.491233, 8.048554, 0.324870, 8.248973, 2.930938),
        "rmse": (2.119253, 2.836480, 0.0570941, 2.825141, 0.545232),
    }
    for name, figures in published.items():
        ours = result["candidates"][0]["metrics"][name]
        found = [
            result["test"]["metrics"][name],
            *(ours[key] for key in ("train_mean", "train_sd", "mean", "sd")),
        ]
        assert found == [close(each) for each in figures], name


def test_cherry_blossom_disjoint_blocks_and_tolerances(sakura):
    table, _, study = sakura
    evaluation = study.evaluate(["linear"], cv=fw.KFold(10, shuffle=False))
    assert evaluation.scores("mae").mean[0] == close(2.272560)
    errors = np.abs(evaluation.select().fit().predict(table) - table["flowavg"].to_numpy())
    assert [np.mean(errors < 0.5), np.mean(errors < 1)] == [close(0.154, 3), close(0.294, 3)]


@pytest.mark.slow
@pytest.mark.parametrize("scaled", [False, True])
def test_auto_polynomials_by_leave_one_out(shared, scaled):
    data = fw.Dataset(shared / "data/islp_auto.csv", target="mpg", features=["horsepower"])
    # Unless they are scaled, scikit-learn's own cut-off for small singular values drops the higher powers.
    raw = make_pipeline(PolynomialFeatures(include_bias=False), LinearRegression(tol=1e-15))
    model = "linear:degree=1..5" if scaled else fw.Model(raw, grid={"degree": range(1, 6)})
    scores = fw.evaluate(data, {"powers": model}, cv=fw.LeaveOneOut()).scores("mse").score
    assert scores.tolist() == [close(each, 5) for each in (24.23151, 19.24821, 19.33498, 19.42443, 19.03321)]


@pytest.mark.parametrize(("model", "published"), [("linear", 0.52127), (DummyRegressor(), 1.05673)])
def test_prostate(shared, model, published):
    data = fw.Dataset(shared / "data/esl_prostate.csv", target="lpsa", id="id")
    study = fw.Study(data, test_column="train", test_value="F")
    assert study.test(study.evaluate([model]).select("mse")).score == close(published, 5)
