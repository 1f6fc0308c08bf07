import json
import subprocess
import sys
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from sklearn.svm import LinearSVC

import foldwise as fw
from foldwise.report import page, plots
from foldwise.report.plots.canvas import TEST, TRAINING, VALIDATION

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 2))
Y = X.sum(axis=1) + RNG.normal(size=900)
DAYS = np.datetime64("2020-01-01") + np.arange(900)
KNN = {"knn": fw.Model("knn", grid={"k": [1, 3, 5]})}
UNSCALED = {"knn": fw.Model("knn", grid={"k": [1, 3, 5]}, scale=False)}


def arrays(y, rows=90, **roles):
    return fw.Dataset.from_arrays(X[:rows], y[:rows], **{role: each[:rows] for role, each in roles.items()})


def opened(data, models, cv=None, **options):
    study = fw.Study(data)
    return study.test(study.evaluate(models, cv=cv).select(**options))


CASES = {
    "dated and dense": (
        lambda: opened(arrays(Y, 900, time=DAYS, weights=1 + X[:, 0] ** 2), ["linear"]),
        "losses observed tolerance time importance response coefficients folds",
    ),
    "leave-one-out, no probabilities": (
        lambda: fw.evaluate(arrays(Y > 0, 20), {"svm": LinearSVC()}, cv=fw.LeaveOneOut()).select(),
        "losses confusion boundary importance response folds",
    ),
    "more splits than can be listed": (
        lambda: fw.evaluate(arrays(Y > 0), UNSCALED, cv=fw.LeavePOut(20)).select("error"),
        "validation_curve losses confusion boundary importance response folds",
    ),
    "many classes": (
        lambda: opened(
            arrays(np.array(list("abcdefghij"))[np.argsort(Y[:200]).argsort() // 20], 200), KNN, 3
        ),
        "validation_curve losses confusion roc calibration importance response folds",
    ),
    "only the baseline": (
        lambda: fw.evaluate(arrays(Y), ["baseline"], cv=fw.Holdout()).select("mbe"),
        "losses observed tolerance folds",
    ),
    "groups, nested": (
        lambda: opened(arrays(Y, groups=np.arange(900) // 9), {**KNN, "line": "linear"}, 3, nested=True),
        "comparison validation_curve losses observed tolerance importance response coefficients folds",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_each_design_gets_its_plots(case):
    run, names = CASES[case]
    result, evidence = json.loads(json.dumps(run().report_values(), allow_nan=False))
    available = plots.available(result, evidence)
    assert set(available) - {"learning_curve"} == set(names.split())
    html = page.render(result, evidence)
    assert html.count("<svg") == len(set(available) - {"coefficients"})
    assert not any(word in html for word in ("None", ">nan", " nan"))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Glyph")
def test_figures_keep_dollars_as_text_and_labels_inside(everything):
    before = dict(matplotlib.rcParams)
    for name in plots.available(*everything):
        figure = plots.figure(name, *everything)
        figure.savefig(BytesIO(), format="raw", dpi=30)  # $\a$ is no formula, and would raise
        box = figure.get_tightbbox()
        assert box.x0 > -0.05 and box.x1 < figure.get_figwidth() + 0.05 and box.y0 > -0.05, name
    assert dict(matplotlib.rcParams) == before


def test_the_losses_are_the_results_in_their_own_colours(everything):
    result = everything[0]
    marks = [line for line in plots.figure("losses", *everything).axes[0].lines if line.get_marker() == "o"]
    drawn = {line.get_color(): line.get_xdata()[0] for line in marks}
    figures = result["candidates"][result["selected"]["index"]]["metrics"]["brier"]
    assert [drawn[colour] for colour in (TRAINING, VALIDATION, TEST)] == [
        figures["train_mean"],
        figures["score"],
        result["test"]["score"],
    ]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("days", [0.1, 2.9, 85, 1_000, 300_000])
def test_any_span_of_dates_gets_ticks(days):
    series = {"at": [0, days], "observed": [1, 2], "predicted": [1, 2], "dated": True, "averaged": False}
    figure = plots.figure(
        "time", {"target": "y", "classes": [], "roles": {"time": None}}, {"validation": {"time": series}}
    )
    assert 2 <= len(figure.axes[0].get_xticks()) <= 7


def test_the_boundary_is_the_final_models():
    selection = fw.evaluate(arrays(X[:, 1] > 0.5, 300), ["logistic"], cv=3).select()
    edge = selection.plot("boundary").axes[0].collections[-1].get_paths()[0].vertices
    assert np.ptp(edge[:, 0]) > 4 and edge[:, 1] == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize(("name", "words"), [("rock", "did you mean 'roc'"), ("time", "needs a time column")])
def test_a_plot_that_is_not_there(everything, name, words):
    with pytest.raises(fw.InputError, match=words):
        plots.figure(name, *everything)


@pytest.mark.slow
def test_only_plots_load_matplotlib_and_never_pyplot():
    script = """
import sys
from foldwise.evidence import gathering
from foldwise.report import tables, terminal, text
assert not {"matplotlib", "jinja2", "sklearn"} & set(sys.modules)
from foldwise.report import figures
assert "matplotlib" in sys.modules and "matplotlib.pyplot" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
