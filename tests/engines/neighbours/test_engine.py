import csv

import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors
from threadpoolctl import threadpool_limits

from foldwise.core.folds import Folds
from foldwise.engines.neighbours.ties import TieBreaker, algorithm, same_positions
from foldwise.engines.protocol import Problem, Scaling

ALL_K = [{"n_neighbors": k} for k in range(1, 51)]


def holdout(n, n_held_out):
    return Folds.from_labels(np.where(np.arange(n) < n_held_out, 0, -1), scheme="holdout")


def two_classes(X, folds, **options):
    y = np.random.default_rng(0).integers(2, size=len(X))
    return Problem(X=np.asarray(X, dtype=float), y=y, folds=folds, n_classes=2, **options)


@pytest.fixture
def asked(monkeypatch):
    """The number of rows in each question put to the real estimator."""
    sizes, ask = [], TieBreaker.predict

    def counted(self, settings, places, **options):
        sizes.append(len(places))
        return ask(self, settings, places, **options)

    monkeypatch.setattr(TieBreaker, "predict", counted)
    return sizes


def kelp_errors(knn, shared, scaling):
    with (shared / "data" / "kelp_with_folds.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    X = np.array([[row["temp_anomaly"], row["nitrate"]] for row in rows], dtype=float)
    y = np.unique([row["status"] for row in rows], return_inverse=True)[1]
    folds = Folds.from_labels(np.array([int(row["fold"]) for row in rows]), scheme="predefined")
    problem = Problem(X=X, y=y, folds=folds, n_classes=2, scaling=scaling)
    out, _ = knn.run(knn.batch(problem, ALL_K), problem)
    return (out.predicted != y[folds.layout.rows]).sum(axis=1)


def test_the_kelp_lesson(knn, shared):
    published = (
        "75 83 64 68 62 62 64 64 61 62 57 61 61 57 56 58 55 56 52 51 56 57 55 55 56 "
        "58 56 57 52 54 51 56 56 56 58 60 60 61 61 61 57 55 56 57 58 58 59 57 59 59"
    )
    assert " ".join(map(str, kelp_errors(knn, shared, None))) == published
    scaled = kelp_errors(knn, shared, Scaling())
    assert scaled[23 - 1] == scaled.min() == round(0.2476 * 210)


def test_diamonds_with_one_hot_columns_and_duplicates(knn, shared, asked):
    table = pl.read_csv(shared / "data" / "diamonds.csv").head(8_000)
    X = table.select("carat", "depth", "table", "cut", "color", "clarity").to_dummies(pl.selectors.string())
    problem = Problem(
        X=X.to_numpy(order="c"),
        y=table["price"].to_numpy() / 1e3,
        folds=holdout(8_000, 601),
        scaling=Scaling(),
    )
    knn.check(
        problem, [{"n_neighbors": k, "weights": w} for k in (1, 5, 40) for w in ("uniform", "distance")]
    )
    assert 0 < sum(asked) < 6 * 601 / 4


def test_only_ties_that_can_change_the_answer_are_asked_about(knn, asked):
    rng = np.random.default_rng(0)
    folds = Folds.from_labels(np.arange(200) % 5, scheme="kfold")

    def count(problem, proba):
        asked.clear()
        knn.run(knn.batch(problem, ALL_K), problem, proba)
        return sum(asked)

    assert count(two_classes(rng.normal(size=(200, 3)), folds, scaling=Scaling()), True) == 0
    twins = two_classes(np.repeat(rng.normal(size=(100, 3)), 2, axis=0), folds)
    assert 0 < count(twins, False) < count(twins, True) / 2
    agreeing = Problem(X=twins.X, y=np.repeat(twins.y[:100], 2), folds=folds, n_classes=2)
    assert count(agreeing, True) == 0


@pytest.mark.parametrize("shape", [(20, 15), (21, 15), (22, 15), (22, 16)])
@pytest.mark.parametrize("metric", ["minkowski", "l1", "l2", "cityblock"])
def test_scikit_learn_still_chooses_its_search_as_we_expect(shape, metric):
    model = KNeighborsClassifier(10, metric=metric).fit(np.zeros(shape), np.arange(shape[0]) % 2)
    assert algorithm(model.get_params(), *shape) == model._fit_method


@pytest.mark.parametrize("n_train", [301, 5_123])
@pytest.mark.parametrize("n_held_out", [1, 7, 256, 603])
def test_brute_force_gives_a_few_rows_the_very_distances_that_it_gives_them_among_all(n_train, n_held_out):
    rng = np.random.default_rng(0)
    search = NearestNeighbors(n_neighbors=60).fit(rng.normal(size=(n_train, 26)))
    held_out = rng.normal(size=(n_held_out, 26))
    places = np.unique(np.r_[rng.integers(n_held_out, size=20), 255, 511, -1] % n_held_out)
    sent, answers = same_positions(places, n_held_out)
    found = search.kneighbors(held_out[sent])[0][answers]
    assert np.array_equal(found, search.kneighbors(held_out)[0][places])


@pytest.mark.parametrize(("n", "n_held_out"), [(900, 300), (1_500, 900), (4_400, 2_100)])
def test_ties_fall_the_same_way_on_two_threads(knn, n, n_held_out):
    rng = np.random.default_rng(0)
    problem = Problem(
        X=rng.integers(60, size=(n, 3)) * 1.0, y=rng.normal(size=n), folds=holdout(n, n_held_out)
    )
    with threadpool_limits(2, "openmp"):
        knn.check(problem, [{"n_neighbors": 9, "algorithm": "brute", "p": p} for p in (1, 2)])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"weights": np.exp}, "function"),
        ({"metric": "cosine"}, "distance"),
        ({"metric": np.dot}, "distance"),
        ({"p": 3}, "distance"),
        ({"metric_params": {"w": [1, 2]}}, "distance"),
        ({"n_neighbors": None}, "n_neighbors"),
        ({"radius": 1}, "'radius'"),
    ],
)
def test_it_declines_what_it_does_not_know(knn, change, words):
    problem = two_classes(np.eye(9, 2), holdout(9, 3))
    batch = knn.batch(problem, [change])
    assert words in knn.engine.declines(batch.estimator, batch.settings[0], problem)


def test_values_that_would_overflow_are_handed_back(knn):
    problem = two_classes(1e200 * np.eye(9, 2), holdout(9, 3))
    assert knn.run(knn.batch(problem, ALL_K[:2]), problem)[1] == {(0, 0), (1, 0)}


def test_splits_with_nothing_to_train_on_or_to_validate(knn):
    rows = np.arange(30)
    pairs = [(rows[:0], rows[:5]), (rows[5:], rows[:5]), (rows, rows[:0])]
    problem = two_classes(rows[:, None] ** 2, Folds.from_pairs(pairs, 30, scheme="pairs"), scaling=Scaling())
    out, handed_back = knn.run(knn.batch(problem, ALL_K[:1]), problem)
    assert handed_back == {(0, 0)}
    assert out.predicted[0, 5:].tolist() == [problem.y[5]] * 5
