"""The test's error matrix, wherever it is shown."""

import numpy as np
import polars as pl
import pytest
from sklearn import metrics

import foldwise as fw
from foldwise.cli import run
from foldwise.core.data import Data
from foldwise.prediction.error_matrix import error_matrix


def test_the_published_example():
    """Congalton (1991), Remote Sensing of Environment 37, table 1."""
    counts = np.array([[65, 4, 22, 24], [6, 81, 5, 8], [0, 11, 85, 19], [4, 7, 3, 90]])
    mapped, reference = np.repeat(np.indices((4, 4)).reshape(2, -1), counts.ravel(), axis=1)
    rows = Data(X=np.empty((434, 0)), y=reference, features=(), classes=("D", "C", "BA", "SB"))
    matrix = error_matrix(rows, mapped)
    assert matrix["counts"] == counts.tolist()
    assert np.round(matrix["users_accuracy"], 2).tolist() == [0.57, 0.81, 0.74, 0.87]
    assert np.round(matrix["producers_accuracy"], 2).tolist() == [0.87, 0.79, 0.74, 0.64]


def plots(classes):
    rng = np.random.default_rng(0)
    depth = rng.uniform(0, 1, 200)
    codes = np.clip(((depth + rng.normal(0, 0.15, 200)) * len(classes)).astype(int), 0, len(classes) - 1)
    sets = np.where(np.arange(200) < 140, "train", "test")
    return pl.DataFrame({"depth": depth, "cover": np.array(classes)[codes], "trust": depth + 1, "set": sets})


@pytest.mark.slow
@pytest.mark.parametrize(("classes", "threshold"), [(["total", "<b>reed", "[red]sand"], None), ([0, 1], 0.8)])
def test_it_counts_the_tests_own_predictions(classes, threshold, tmp_path):
    table = plots(classes)
    table[-1, "cover"] = "only tested" if threshold is None else 2
    study = fw.Study(fw.Dataset(table, "cover", weights="trust", task="classification"), test_column="set")
    final = study.test(study.select(["logistic:C=1"], threshold=threshold, learning_curve=False))
    matrix, lines = final.error_matrix, final.predictions().to_dict()
    pairs, labels = (lines["observed"], lines["predicted"]), list(matrix.classes)
    assert matrix.counts.tolist() == metrics.confusion_matrix(*pairs, labels=labels).T.tolist()
    scores = metrics.precision_recall_fscore_support(*pairs, labels=labels, zero_division=np.nan)
    frame = matrix.to_polars()
    np.testing.assert_allclose(frame["users_accuracy", "producers_accuracy"].to_numpy().T, scores[:2])
    assert frame["total"].sum() == 60 and frame.width == len(labels) + 4
    assert (
        matrix.users_accuracy[labels[-1]] is None
        and final.to_dict()["test"]["error_matrix"] == matrix.to_dict()
    )
    page = final.report(tmp_path / "page.html").read_text("utf-8")
    assert "error matrix" in page and "whatever its weight" in page and "<b>reed" not in page


@pytest.mark.slow
@pytest.mark.parametrize("count", [3, 9])
def test_the_terminal_shows_it_or_its_totals(count, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    plots([f"zone{at}" for at in range(count)]).write_csv("plots.csv")
    select = "select plots.csv --target cover --features depth --model knn:k=5 --test-column set --study s"
    assert run([*select.split(), "--no-learning-curve"]) == 0
    assert "Producer's" not in capsys.readouterr().out
    assert run(["test", "s"]) == 0
    printed = [line.split() for line in capsys.readouterr().out.splitlines()]
    counts = fw.open_study("s").test().error_matrix.counts
    right, predicted, observed = counts[0, 0], counts[0].sum(), counts[:, 0].sum()
    users, producers = f"{right / predicted:.0%}", f"{right / observed:.0%}"
    if count == 3:
        assert ["zone0", *map(str, counts[0]), str(predicted), users] in printed
        assert ["Producer's", producers] in [line[:2] for line in printed]
    else:
        assert ["zone0", str(right), str(predicted), str(observed), users, producers] in printed


def test_a_number_has_none():
    study = fw.Study(fw.Dataset(plots([0, 1]), "depth", features=["cover"]))
    assert study.test(study.select(["baseline"], learning_curve=False)).error_matrix is None
