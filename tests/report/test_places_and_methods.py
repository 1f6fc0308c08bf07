"""The maps, the shaded intervals and the methods paragraph say what was computed."""

import re

import numpy as np
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.report import methods, page, references


def survey(n):
    rng = np.random.default_rng(0)
    X, coords = rng.normal(size=(n, 2)), rng.uniform(0, 100, (n, 2))
    return X, X[:, 0] + 2 * (coords[:, 0] > 50) + rng.normal(0, 0.3, n), coords


def selected(X, y, coords, model):
    data = fw.Dataset.from_arrays(X, y, coords=coords, crs="planar")
    return fw.evaluate(data, model, cv=list(KFold(4).split(X))).select(learning_curve=False)


def test_the_maps_have_each_places_error_and_the_rows_outside_the_area():
    X, y, coords = survey(80)
    X[7, 0], y[7] = 12, y[7] - X[7, 0] + 12
    selection = selected(X, y, coords, LinearRegression())
    errors, area, order = (
        selection.report_values()[1]["errors"],
        selection.report_values()[1]["applicability"],
        coords[:, 0].argsort(),
    )
    expected = y - cross_val_predict(LinearRegression(), X, y, cv=KFold(4))
    np.testing.assert_allclose([errors["x"], errors["y"]], coords[order].T, atol=0.01)
    np.testing.assert_allclose(errors["values"], expected[order], atol=1e-3)
    assert (
        order[np.argmax(area["values"])] == 7 and area["outside"] == np.mean(np.array(area["values"]) > 1) > 0
    )
    html = page.render(*selection.report_values())
    assert 'id="plot-errors"' in html and 'id="plot-applicability"' in html and "Pebesma, E. (2021)" in html


@pytest.mark.slow
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_many_places_are_averaged_and_still_show_a_missing_pattern(classes):
    X, y, coords = survey(1_500)
    target = np.digitize(y, [1, 2][: classes - 1]) if classes else y
    selection = selected(X, np.array(list("abc"))[target] if classes else y, coords, "knn:k=25")
    errors = selection.report_values()[1]["errors"]
    assert errors["gridded"] and len(errors["x"]) < 730 and selection.plot("errors").axes
    values, east = np.array(errors["values"]), np.array(errors["x"]) > 50
    assert values[east].mean() > 0.2 and (classes == 3 or values[~east].mean() < -0.2)


def test_the_shading_is_the_known_interval_and_the_models_own():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 290)
    table = pl.DataFrame({"x": x, "year": np.arange(290), "y": 3 * x + rng.normal(size=290) - 20})
    study = fw.Study(fw.Dataset(table, target="y", time="year"))
    selection = study.evaluate("linear").select(learning_curve=False)
    band = selection.report_values()[1]["validation"]["intervals"]["by_prediction"]
    assert np.subtract(band["high"], band["low"]) == pytest.approx(2 * 1.645, rel=0.3)
    result, evidence = study.test(selection).report_values()
    tested = evidence["test"]["intervals"]["by_time"]
    own = selection.fit().predict_interval(table[np.array(tested["at"], dtype=int)])
    np.testing.assert_allclose([tested["low"], tested["high"]], own.T, atol=0.01)
    assert page.render(result, evidence).count("90% prediction interval") >= 3  # two plots and the methods


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("case", ["constant", "transect", "exact", "gaps", "one level"])
def test_degenerate_tables_still_get_a_page(case):
    X, y, coords = survey(40)
    table = pl.DataFrame({"a": X[:, 0], "b": X[:, 1], "east": coords[:, 0], "north": coords[:, 1], "y": y})
    changes = {
        "constant": {"a": pl.col("a") > 2.2, "b": pl.col("b") > 1.9},
        "transect": {"north": pl.lit(5.0)},
        "exact": {"y": pl.col("a") * 2},
        "gaps": {"a": pl.when(pl.col("a") > 1.2).then(pl.col("a"))},
        "one level": {"a": pl.when(pl.col("a") > 0).then(pl.lit("yes"))},
    }
    data = fw.Dataset(table.with_columns(**changes[case]), target="y", coords=("east", "north"), crs="planar")
    html = page.render(
        *fw.evaluate(data, "linear", cv=fw.KFold(3)).select(learning_curve=False).report_values()
    )
    assert 'id="plot-response"' in html and 'id="plot-errors"' in html and not re.search(r"\bnan\b", html)


def test_methods_name_models_in_words_and_list_just_the_papers_cited():
    X, y, _ = survey(60)
    models = {
        "line": "ridge:alpha=1,10,100",
        "forest": fw.Model(
            make_pipeline(StandardScaler(), Ridge(fit_intercept=False)), grid={"alpha": [90, 99]}
        ),
        "trees": LGBMRegressor(n_estimators=2, verbose=-1),
    }
    words = methods.paragraph(fw.evaluate(fw.Dataset.from_arrays(X, y), models, cv=3).select().to_dict())
    assert "ridge regression (a penalty of 1 to 100; Hoerl and Kennard 1970)" in words
    assert "“forest”, StandardScaler then Ridge(fit_intercept=False) (alpha = 90 or 99)" in words
    assert "LGBMRegressor(n_estimators=2) (Ke et al. 2017)" in words and "random forest" not in words
    assert re.search(r"We selected “line”, ridge regression with a penalty of 10?, because", words)
    cited = [each.split(",")[0] for each in references.cited_in(words)]
    assert cited == ["Breiman", "Friedman", "Hoerl", "Ke", "Pedregosa", "Tsamardinos"]
