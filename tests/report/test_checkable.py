"""The headline and the methods paragraph say what the figures say."""

import numpy as np
import polars as pl
import pytest

import foldwise as fw
from foldwise.core.rounding import figure, telling_apart
from foldwise.report import lookups, methods, plots, tables, text
from foldwise.report.plots import canvas

pytestmark = pytest.mark.slow


def row_labels(drawn):
    return [label.get_text() for label in drawn.axes[0].get_yticklabels()]


def years_with_a_test(later_slope):
    """A slope of 3 that changes in the last fifth of the years, which are the test set."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=300)
    y = np.where(np.arange(300) < 240, 3, later_slope) * x + rng.normal(0, 0.5, 300)
    table = pl.DataFrame({"year": np.arange(1700, 2000), "x": x, "y": y})
    study = fw.Study(fw.Dataset(table, target="y", time="year"))
    return study.test(study.evaluate(["linear"]).select()).report_values()


def test_a_loss_to_the_baseline_on_the_test_is_said_everywhere():
    result, evidence = years_with_a_test(0.5)
    test, spread = result["test"], lookups.spread(result)
    assert result["baseline"]["beaten"] and test["score"] > 2 * test["baseline"]
    loss = f"worse than the baseline (RMSE {figure(test['score'], spread)} against "
    loss += f"{figure(test['baseline'], spread)})"
    (finding,) = (each for each in result["findings"] if each["code"] == "lost-on-test")
    drawn = plots.PLOTS["losses"].draw(result, evidence)
    for words in (text.gist(result), finding["message"], drawn.caption, methods.paragraph(result)):
        assert loss in words
    assert "clearly beats" not in text.gist(result)
    row = row_labels(drawn.figure).index("Baseline on the test")
    assert [[test["baseline"], row]] in [line.get_xydata().tolist() for line in drawn.figure.axes[0].lines]


def test_a_win_on_the_test_stands_beside_its_own_baseline():
    result, _ = years_with_a_test(3)
    paragraph = methods.paragraph(result)
    assert "lost-on-test" not in [each["code"] for each in result["findings"]]
    assert (
        f"same rows the baseline scored {figure(result['test']['baseline'], lookups.spread(result))}"
        in paragraph
    )
    assert f"{result['cv']['never_validated']} rows never validated" in paragraph
    assert "then refitted to all 300 observations, the test set included" in paragraph


@pytest.mark.parametrize("metric", ["auc", "tss"])
def test_a_baseline_of_chance_is_beaten_just_where_the_estimates_interval_excludes_it(metric):
    verdicts = set()
    for seed in range(12):
        rng = np.random.default_rng(seed)
        y = np.arange(48) % 2
        data = fw.Dataset.from_arrays(rng.normal(0.9 * y)[:, None], y, groups=np.arange(48) // 6)
        selection = fw.evaluate(data, "logistic:C=1", cv=4).select(metric)
        chance, gain, estimate = selection.baseline.baseline, selection.baseline.gain, selection.estimate
        assert (gain.low, gain.high) == pytest.approx((estimate.low - chance, estimate.high - chance))
        verdicts.add(selection.baseline.beats)
    assert verdicts == {True, False}


@pytest.fixture(scope="module")
def plots_of_land():
    values = np.random.default_rng(0).normal(size=(80, 6))
    table = pl.DataFrame(values[:, :5], schema=["elevation", "forest_cover", "rain", "east", "north"])
    return table.with_columns(mass=values @ [2, 1, 0, 0, 0, 1])


def test_the_verdict_shows_the_interval_that_it_rests_on(plots_of_land):
    result = fw.evaluate(fw.Dataset(plots_of_land, target="mass"), "linear").select().to_dict()
    low, high = (figure(-result["baseline"][end], lookups.spread(result)) for end in ("high", "low"))
    for words in (text.verdict(result), methods.paragraph(result)):
        assert f"(95% interval {low} to {high})" in words.partition("a gain of")[2]


def test_methods_name_each_model_with_its_predictors_and_only_the_columns_used(plots_of_land):
    data = fw.Dataset(plots_of_land, target="mass", coords=("east", "north"), crs="planar")
    models = {
        "habitat": "linear:features=elevation,forest_cover",
        "climate": "ridge:features=rain,alpha=1,with=coords",
    }
    paragraph = methods.paragraph(fw.evaluate(data, models, cv=5).select().to_dict())
    assert paragraph.startswith("We modelled mass from elevation and forest_cover, using 80 observations")
    assert "We selected “habitat”, least-squares regression on elevation and forest_cover" in paragraph
    assert "“climate”, ridge regression on rain" in paragraph
    assert "Other candidates also used rain, east and north" in paragraph
    assert "was fitted to all 80 observations" in paragraph


def test_methods_say_that_a_separate_test_table_is_not_learned_from(plots_of_land):
    training, test = (fw.Dataset(rows, target="mass") for rows in (plots_of_land[:60], plots_of_land[60:]))
    study = fw.Study(training, test_data=test)
    paragraph = methods.paragraph(study.test(study.evaluate("linear").select()).to_dict())
    assert "fitted to the 60 training observations, and not to the test set" in paragraph


def test_methods_count_presences_and_background_apart(plots_of_land):
    table = plots_of_land.with_columns(mass=(np.arange(80) < 25) * 1)
    study = fw.Study(fw.Dataset(table, target="mass", presence_background=True))
    paragraph = methods.paragraph(study.evaluate("logistic:C=1").select().to_dict())
    assert "using 25 presences and 55 background points" in paragraph
    assert "On the 20 presences and 44 background points for training" in paragraph


def test_five_hypotheses_get_five_labels(plots_of_land):
    further = ["", ",rain", ",east", ",rain,east", ",rain,north"]
    models = [f"linear:features=elevation,forest_cover{names}" for names in further]
    selection = fw.evaluate(fw.Dataset(plots_of_land, target="mass"), models).select()
    assert sorted(row_labels(selection.plot("comparison"))) == sorted(
        f"…forest_cover{names}" for names in further
    )


@pytest.mark.parametrize("most", [5, 16, 26])
def test_labels_differ_wherever_the_names_do(most):
    names = ["short", *(f"{'a' * 40}{first}{'b' * 40}{last}{'c' * 40}" for first in "xy" for last in "xy")]
    shown = canvas.labels(names, most)
    assert len(set(shown)) == 5 and max(map(len, shown)) <= most


def test_scores_that_differ_are_printed_in_their_order(plots_of_land):
    models = {f"ridge {alpha}": f"ridge:alpha={alpha}" for alpha in (1, 20, 50, 100, 400)}
    wild = plots_of_land.with_columns(mass=np.r_[2000, plots_of_land["mass"].to_numpy()[1:]])
    result = fw.evaluate(fw.Dataset(wild, target="mass"), models).select().to_dict()
    assert len({figure(each["score"], lookups.spread(result)) for each in result["candidates"]}) < 5
    printed = [float(row[1]) for row in tables.ranking(result).rows]
    assert (np.diff(printed) > 0).all()


def test_scores_that_all_but_tie_get_no_more_digits():
    assert telling_apart([210.001, 210.002, None, 250], 100) == 100
    assert figure(210.44, telling_apart([210.44, 210.2, 250], 100)) == "210.4"
