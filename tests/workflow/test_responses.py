"""Response curves against scikit-learn's partial dependence, and importance among correlated predictors."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats.mstats import mquantiles
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.svm import LinearSVC

import foldwise as fw
from foldwise.report import page

N = 90
rng = np.random.default_rng(0)
TABLE = pd.DataFrame({"a": rng.normal(size=N), "b": rng.uniform(size=N), "soil": rng.choice(list("pqr"), N)})
SIGNAL = np.sin(2 * TABLE["a"]) + TABLE["a"] * TABLE["b"] + (TABLE["soil"] == "q") + rng.normal(0, 0.2, N)
HOURS, YEAR = rng.uniform(1, 4, N), 1930.0 + np.arange(N)
CASES = {
    "forest": ({"y": SIGNAL}, {}, "forest:trees=5,leaf=2"),
    "log": ({"y": np.exp(SIGNAL)}, {}, "ridge:alpha=1,transform=log"),
    "effort": ({"y": rng.poisson(HOURS * np.exp(SIGNAL)), "h": HOURS}, {}, "poisson:alpha=0.1,offset=h"),
    "weights": ({"y": SIGNAL, "w": HOURS**3}, {"weights": "w"}, "forest:trees=5,leaf=2"),
    "two classes": ({"y": np.where(SIGNAL > 0, "yes", "no")}, {}, "logistic:C=1"),
    "three classes": ({"y": np.array(list("klm"))[np.digitize(SIGNAL, [0, 1])]}, {}, "knn:k=5"),
    "time": ({"y": SIGNAL + YEAR / 30, "year": YEAR}, {"time": "year"}, "ridge:alpha=1,with=time"),
    "coords": (
        {"y": SIGNAL + HOURS, "east": HOURS, "north": YEAR},
        {"coords": ("east", "north"), "crs": "planar"},
        "ridge:alpha=1,with=coords",
    ),
    "blend": ({"y": SIGNAL}, {}, ["ridge:alpha=1", "knn:k=2", "forest:trees=5,leaf=2", "blend"]),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_curve_is_scikit_learns_partial_dependence(case):
    columns, roles, models = CASES[case]
    table = TABLE.assign(**columns)
    selection = fw.evaluate(fw.Dataset(table, target="y", **roles), models, cv=3).select()
    assert (selection.model == "blend") == (case == "blend")
    rows, model = table.drop(columns="y"), selection.fit().estimator
    for name in ("a", "soil", *{"year", "east"} & set(table)):
        found = selection.response(name)
        expected = partial_dependence(
            model,
            rows,
            [name],
            method="brute",
            sample_weight=table.get("w"),
            categorical_features=["soil"],
            custom_values=None if name == "soil" else {name: found.values},
        )
        assert found.values.tolist() == pytest.approx(list(expected["grid_values"][0]))
        np.testing.assert_allclose(found.predicted, expected["average"].T.squeeze(), atol=1e-9)
        assert (found.low <= found.predicted).all() and (found.predicted <= found.high).all()
        assert len(found.to_pandas()) == found.predicted.size and found.plot().axes
    for shown in selection.report_values()[1]["responses"]:  # the page's, from fewer rows
        exact = selection.response(shown["predictor"]).predicted
        np.testing.assert_allclose(
            np.transpose(shown["predicted"]).squeeze(), exact, atol=0.1 * table_sd(table)
        )
    assert 'id="plot-response"' in page.render(*selection.report_values())


def table_sd(table):
    return table["y"].std() if pd.api.types.is_numeric_dtype(table["y"]) else 1


def test_the_spread_is_that_of_the_fits_to_the_folds():
    X, y = TABLE[["a", "b"]].to_numpy(), SIGNAL.to_numpy()
    pairs = [(np.flatnonzero(np.arange(N) % 3 != k), np.arange(k, N, 3)) for k in range(3)]
    data = fw.Dataset.from_arrays(X, y)
    found = fw.evaluate(data, Ridge(), cv=pairs).select().response(data.data.features[0])
    fits = [Ridge().fit(X[rows], y[rows]) for rows in (np.arange(N), *(train for train, _ in pairs))]
    curves = [partial_dependence(fit, X, [0], custom_values={0: found.values})["average"][0] for fit in fits]
    np.testing.assert_allclose([found.low, found.high], [np.min(curves, axis=0), np.max(curves, axis=0)])
    assert set(found.rug) <= set(X[:, 0])


def test_without_probabilities_it_is_the_decision_value():
    X, y = TABLE[["a", "b"]], SIGNAL > 0
    selection = fw.evaluate(fw.Dataset(X.assign(y=y), target="y"), LinearSVC(), cv=3).select()
    curve = selection.response("a")
    assert curve.values == pytest.approx(np.linspace(*mquantiles(X["a"], [0.05, 0.95]), 20))
    expected = partial_dependence(LinearSVC().fit(X, y), X, ["a"], custom_values={"a": curve.values})
    np.testing.assert_allclose(curve.predicted, expected["average"][0], atol=1e-3)
    with pytest.raises(fw.InputError, match=r"doesn't read 'soil'.*'a'"):
        selection.response("soil")


@pytest.mark.slow
@pytest.mark.parametrize("step", ["1h", "7h", "10D", "100D"])
def test_dates_never_draw_a_wave_that_is_not_there(step):
    when = pd.Series(pd.date_range("2001-01-01", periods=N, freq=step))
    season = np.sin(2 * np.pi * when.dt.day_of_year / 365)
    table = TABLE.assign(when=when, y=np.arange(N) / 10 + 3 * season + 3 * np.sin(when.dt.hour * np.pi / 12))
    selection = fw.evaluate(fw.Dataset(table, target="y", time="when"), "linear:with=time", cv=3).select()
    found = selection.response("when")
    assert when.min() <= found.values[0] < found.values[-1] <= when.max()
    assert (np.diff(found.predicted) > 0).all() == (step in ("7h", "100D"))  # these skip their cycle
    assert (
        "when" in [each["predictor"] for each in selection.report_values()[1]["responses"]]
        and found.plot().axes
    )


@pytest.mark.parametrize("roles", [{}, {"time": "when"}])
def test_a_predictor_that_is_a_date_has_a_curve_along_dates(roles):
    table = TABLE.assign(when=pd.date_range("2001-01-01", periods=N), y=SIGNAL + np.arange(N))
    data = fw.Dataset(table, target="y", features=["a", "when"], **roles)
    selection = fw.evaluate(data, "linear", cv=3).select()
    found = selection.response("when")
    expected = [selection.fit().predict(table.assign(when=each)).mean() for each in found.values]
    np.testing.assert_allclose(found.predicted, expected, atol=1e-3)


def test_rewriting_sealed_rows_changes_nothing():
    table = TABLE.assign(y=SIGNAL, part=np.where(np.arange(N) % 5, "train", "test"), e=HOURS, n=YEAR)
    table["twin"] = table["a"] + table["b"] / 10
    rewritten = table.copy()
    rewritten.loc[table["part"] == "test", ["a", "b", "twin", "y"]] = rng.normal(50, 9, (N // 5, 4))

    def seen(frame):
        study = fw.Study(fw.Dataset(frame, target="y", coords=("e", "n"), crs="planar"), test_column="part")
        selection = study.evaluate("ridge:alpha=1", cv=3).select()
        return selection.report_values()[1], selection.importance, selection.response("a").to_dict()

    assert seen(table) == seen(rewritten)


def spectra(bands):
    """Two regions of near-copies, of which one matters, and a weaker predictor that stands alone."""
    random = np.random.default_rng(1)
    peak, idle, alone = random.normal(size=(3, 300))
    columns = {
        f"{name}{at}": (-1) ** at * source + random.normal(0, 0.1, 300)
        for name, source in (("peak", peak), ("idle", idle))
        for at in range(bands)
    }
    return pd.DataFrame({**columns, "alone": alone, "y": 2 * peak + alone + random.normal(0, 0.1, 300)})


@pytest.mark.slow
@pytest.mark.parametrize("bands", [20, 300])
def test_a_cluster_has_the_importance_of_what_it_measures(bands):
    selection = fw.evaluate(fw.Dataset(spectra(bands), target="y"), "ridge:alpha=10", cv=3).select("mse")
    found = {each.feature: each for each in selection.importance}
    assert len(found) == 2 * bands + 1 and found["alone"].cluster is None
    assert {each.cluster for name, each in found.items() if "peak" in name} == {
        selection.importance[0].feature
    }
    # Redrawing a term b·x raises the squared error by 2·b²·var(x).
    values = [found[name].value for name in ("peak7", "alone", "idle3")]
    assert values == pytest.approx([8, 2, 0], rel=0.35, abs=0.1)
    weights = selection.fit().area.weights
    assert np.linalg.norm([weights[name] for name in found if "peak" in name]) == pytest.approx(values[0])
    assert f"(+{bands - 1} alike)" in page.render(*selection.report_values())
    assert [each["predictor"] for each in selection.report_values()[1]["responses"]][1] == "alone"


def test_lists_and_dictionaries_show_as_tables():
    table = TABLE[["a", "b"]].assign(y=SIGNAL, **{"<leak>": SIGNAL + TABLE["b"] / 1000})
    selection = fw.evaluate(fw.Dataset(table, target="y"), LinearRegression(), cv=3).select()
    result = selection.to_dict()
    assert json.loads(json.dumps(selection.findings)) == selection.findings == result["findings"] != []
    assert json.loads(json.dumps(selection.coefficients)) == selection.coefficients == result["coefficients"]
    assert isinstance(selection.importance, list) and selection.importance[0].feature == "<leak>"
    for each in (selection.findings, selection.coefficients, selection.importance):
        assert "<table" in each._repr_html_() and "&lt;leak&gt;" in each._repr_html_()
        assert len(each.to_polars()) == len(each.to_records()) > 0
