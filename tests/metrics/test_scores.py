"""Every metric against scikit-learn's, and the small cases that other tools get wrong."""

import pickle
from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds, Layout
from foldwise.core.predictions import Predictions
from foldwise.metrics import Bins, Costs, Held, applicable, default_metric, get_metric, own_metric, score
from foldwise.metrics import held as held_module

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore::UserWarning")


def table(y, **roles):
    return Data(X=np.zeros((len(y), 1)), y=np.asarray(y), features=("x",), **roles)


def one_by_one(n):
    return Layout.of(np.arange(n)[:, None])


def from_proba(layout, proba):
    return Predictions(layout=layout, predicted=proba.argmax(axis=-1), proba=proba)


def headline(name, data, predictions):
    return score(get_metric(name, data), data, predictions).score


def sample(seed, n_classes, weighted, *, n=60, repeats=2):
    rng = np.random.default_rng(seed)
    y = np.arange(n) % n_classes if n_classes else rng.gamma(2, size=n)
    roles = {"classes": tuple("abcd"[:n_classes]), "positive": seed % 2}
    data = table(y, weights=rng.uniform(0.1, 3, n) if weighted else None, **roles)
    kind = y if n_classes else np.zeros(n)
    folds = [np.argsort(np.lexsort([rng.random(n), kind])) % 3 for _ in range(repeats)]
    layout = Folds.from_labels(np.array(folds), scheme="kfold").layout
    if not n_classes:
        return data, Predictions(layout=layout, predicted=rng.gamma(2, size=(3, n * repeats)))
    votes = rng.integers(1, 5, size=(3, n * repeats, n_classes)) + np.eye(n_classes)[y[layout.rows]]
    return data, from_proba(layout, votes / votes.sum(axis=-1, keepdims=True))


def reference(name, data, predictions, candidate, entries, counts=1):
    rows = predictions.layout.rows[entries]
    y, predicted = data.y[rows], predictions.predicted[candidate, entries]
    weights = (np.ones(len(y)) if data.weights is None else data.weights[rows]) * counts
    mean = partial(np.average, weights=weights)
    if not data.classes:
        plain = {"mbe": mean(y - predicted), "within:0.5": mean(abs(y - predicted) <= 0.5)}
        functions = {
            "mse": sk.mean_squared_error,
            "rmse": sk.root_mean_squared_error,
            "mae": sk.mean_absolute_error,
            "r2": sk.r2_score,
            "poisson_deviance": sk.mean_poisson_deviance,
        }
        return plain[name] if name in plain else functions[name](y, predicted, sample_weight=weights)
    proba = predictions.proba[candidate, entries]
    labels = [data.positive] if len(data.classes) == 2 else range(len(data.classes))

    def by_class(function, scores):
        return np.mean([function(y == c, scores(c), sample_weight=weights) for c in labels])

    def called(function):
        return by_class(function, lambda c: predicted == c)

    specificity = partial(sk.recall_score, pos_label=False)
    return {
        "error": lambda: mean(y != predicted),
        "accuracy": lambda: mean(y == predicted),
        "balanced_accuracy": lambda: sk.balanced_accuracy_score(y, predicted, sample_weight=weights),
        "precision": lambda: called(sk.precision_score),
        "recall": lambda: called(sk.recall_score),
        "specificity": lambda: called(specificity),
        "f1": lambda: called(sk.f1_score),
        "mcc": lambda: sk.matthews_corrcoef(y, predicted, sample_weight=weights),
        "kappa": lambda: sk.cohen_kappa_score(y, predicted, sample_weight=weights),
        "tss": lambda: called(sk.recall_score) + called(specificity) - 1,
        "auc": lambda: by_class(sk.roc_auc_score, lambda c: proba[:, c]),
        "average_precision": lambda: by_class(sk.average_precision_score, lambda c: proba[:, c]),
        "brier": lambda: sk.brier_score_loss(y, proba, sample_weight=weights),
        "log_loss": lambda: sk.log_loss(y, proba, sample_weight=weights),
    }[name]()


def every_metric(data):
    return [*applicable(data), *([] if data.classes else [get_metric("within:0.5", data)])]


@pytest.mark.slow
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("seed", "n_classes"), [(0, 0), (0, 2), (1, 2), (0, 3)])
def test_every_metric_equals_scikit_learns(seed, n_classes, weighted):
    data, predictions = sample(seed, n_classes, weighted)
    layout = predictions.layout
    sizes = Held.of(data, predictions).total(Bins(layout.split, 6)).reshape(2, 3)
    for metric in every_metric(data):
        expected = partial(reference, metric.name, data, predictions, 2)
        splits = np.array([expected(layout.span(split)) for split in range(6)])
        if metric.reads == "ranking":
            repeats = np.average(splits.reshape(2, 3), weights=sizes, axis=1)
        else:
            repeats = [expected(slice(0, 60)), expected(slice(60, 120))]
        scores = score(metric, data, predictions)
        assert scores.per_split[2] == pytest.approx(splits, abs=1e-12), metric.name
        assert (scores.mean[2], scores.sd[2]) == pytest.approx((splits.mean(), splits.std(ddof=1)))
        assert scores.score[2] == pytest.approx(np.mean(repeats)), metric.name
        assert score(metric, data, predictions, per_split=False).score == pytest.approx(scores.score)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_resampling_equals_scoring_the_drawn_rows(n_classes):
    data, predictions = sample(3, n_classes, True)
    unit = predictions.layout.rows // 3
    counts = np.random.default_rng(0).integers(0, 3, size=(2, 20)).astype(float)
    for metric in every_metric(data):
        if metric.reads != "ranking":
            drawn = metric.resample(Held.of(data, predictions), Bins(unit, 20), counts)
            expected = reference(metric.name, data, predictions, 1, slice(None), counts[1, unit])
            assert drawn[1, 1] == pytest.approx(expected), metric.name


@pytest.mark.parametrize("name", ["auc", "average_precision"])
def test_ranking_influence_is_the_derivative_of_the_exact_score(name):
    data, predictions = sample(1, 2, True, repeats=1)
    predictions = replace(predictions, layout=Layout.of([predictions.layout.rows]))
    counts = 1 + 1e-5 * np.random.default_rng(0).normal(size=(1, 60))
    drawn = get_metric(name, data).resample(Held.of(data, predictions), Bins(np.arange(60), 60), counts)
    exact = partial(reference, name, data, predictions, 0, slice(None))
    assert drawn[0, 0] - exact() == pytest.approx(exact(counts[0]) - exact(), rel=1e-3)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("size", [3, 7, 150])
def test_every_way_to_sort_gives_the_same_ranking_scores(n_classes, size):
    data, predictions = sample(0, n_classes, False, n=420, repeats=1)
    rows = predictions.layout.rows
    splits = np.split(rows, range(size, 420, size))
    predictions = replace(predictions, layout=Layout.of([*splits, rows[:0]]))
    negative = replace(predictions, proba=None, decision=predictions.proba - 2)
    for metric in (get_metric(name, data) for name in ("auc", "average_precision")):
        expected = pytest.approx(score(metric, data, predictions).score)
        assert score(metric, data, negative).score == expected
        assert (
            metric.resample(Held.of(data, predictions), Bins(rows, 420), np.ones((1, 420)))[:, 0] == expected
        )


@given(st.integers(0, 1000), st.sampled_from([0, 2, 3]))
def test_whole_weights_and_mass_equal_repeated_rows(seed, n_classes):
    data, predictions = sample(seed, n_classes, False, n=24, repeats=1)
    layout, copies = predictions.layout, np.random.default_rng(seed).integers(1, 4, 24)
    entries = np.repeat(np.arange(24), copies[layout.rows])
    repeated = Predictions(
        layout=Layout.of(layout.rows[entries][layout.split[entries] == split] for split in range(3)),
        predicted=predictions.predicted[:, entries],
        proba=predictions.proba[:, entries] if n_classes else None,
    )
    massive = replace(predictions, mass=np.tile(copies[layout.rows] / 7, (3, 1)))
    for metric in every_metric(data):
        expected = pytest.approx(score(metric, data, repeated).score, abs=1e-12)
        assert score(metric, replace(data, weights=copies * 1.0), predictions).score == expected
        assert score(metric, data, massive).score == expected


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_chunks_and_pickling_change_nothing(n_classes, monkeypatch):
    data, predictions = sample(0, n_classes, True)
    whole = [score(metric, data, predictions).per_split for metric in every_metric(data)]
    monkeypatch.setattr(held_module, "CHUNK_CELLS", 1)
    for metric, expected in zip(pickle.loads(pickle.dumps(every_metric(data))), whole, strict=True):
        assert score(metric, data, predictions).per_split == pytest.approx(expected, abs=1e-12)


def test_leave_one_out_r2_is_pooled():
    y = 2 * np.arange(6.0) + 1
    predictions = Predictions(layout=one_by_one(6), predicted=np.array([y, (y.sum() - y) / 5]))
    scores = score(get_metric("r2", table(y)), table(y), predictions)
    assert scores.score == pytest.approx([1, -0.44])
    assert np.isnan(scores.mean).all()


def test_leave_one_out_rmse_is_not_the_mae():
    data, predictions = table([3.0, 4.0]), Predictions(layout=one_by_one(2), predicted=np.zeros((1, 2)))
    assert headline("rmse", data, predictions) == pytest.approx(3.5355, abs=1e-4)
    assert headline("mae", data, predictions) == 3.5


def test_leave_one_out_auc_has_a_reason_instead_of_a_value():
    data = table(np.arange(10) % 2, classes=(0, 1))
    prevalence = (5 - data.y) / 9
    predictions = from_proba(one_by_one(10), np.stack([1 - prevalence, prevalence], axis=-1)[None])
    scores = score(get_metric("auc", data), data, predictions)
    assert np.isnan(scores.score).all()
    assert "both classes" in scores.reason


def test_weights_count_in_scoring():
    data = table([1, 0, 1, 0], classes=(0, 1), weights=np.array([9.0, 1, 9, 1]))
    always = Predictions(layout=one_by_one(4), predicted=np.ones((1, 4), dtype=int))
    assert headline("accuracy", data, always) == pytest.approx(0.9)
    assert headline(Costs(false_positive=3, false_negative=7), data, always) == pytest.approx(0.3)


def test_the_positive_class_may_be_the_first():
    data = table([0, 0, 1, 1, 1], classes=("degraded", "healthy"), positive=0)
    predictions = from_proba(Layout.of([np.arange(5)]), np.eye(2)[data.y][None] * 0.8 + 0.1)
    assert [headline(name, data, predictions)[0] for name in ("auc", "average_precision", "f1")] == [1, 1, 1]


def test_a_class_that_a_split_never_saw_gives_a_finite_log_loss():
    data = table([0, 1, 2], classes=tuple("abc"))
    predictions = from_proba(one_by_one(3), np.array([[[0.5, 0.5, 0.0]] * 3]))
    assert headline("log_loss", data, predictions) == pytest.approx(sk.log_loss(data.y, predictions.proba[0]))


def test_decision_values_rank_but_give_no_brier_score():
    data, predictions = sample(0, 2, False)
    ranks_only = replace(predictions, proba=None, decision=np.log(predictions.proba))
    assert headline("auc", data, ranks_only) == pytest.approx(headline("auc", data, predictions))
    assert "no probabilities" in score(get_metric("brier", data), data, ranks_only).reason
    assert default_metric(data, [predictions]).name == "brier"
    assert default_metric(data, [predictions, ranks_only]).name == "error"


def test_summed_splits_give_only_the_metrics_that_they_are_exact_for():
    data, predictions = sample(0, 2, False)
    summed = replace(predictions, mass=np.ones((3, 120)), exact_for=frozenset({"error"}))
    assert headline("error", data, summed) == pytest.approx(headline("error", data, predictions))
    assert np.isnan(headline("f1", data, summed)).all()


@pytest.mark.parametrize("bad", [np.nan, np.inf, -1e200])
@pytest.mark.parametrize("name", ["rmse", "mse", "r2", "poisson_deviance", "within:0.5"])
def test_one_broken_prediction_spoils_only_its_own_candidate(name, bad):
    data, predictions = sample(0, 0, False)
    predictions.predicted[1, 0] = bad
    spoiled = np.isnan(headline(name, data, predictions))
    assert list(spoiled) == [False, not name.startswith("within") or np.isnan(bad), False]


@pytest.mark.parametrize(
    ("n_classes", "name", "function", "options"),
    [
        (0, "mae", sk.mean_absolute_error, {}),
        (0, "mbe", lambda y, p, weights: np.average(y - p, weights=weights), {}),
        (2, "f1", partial(sk.f1_score, pos_label="a"), {}),
        (2, "brier", sk.brier_score_loss, {"reads": "probabilities"}),
        (3, "log_loss", sk.log_loss, {"reads": "probabilities"}),
        (2, "auc", sk.roc_auc_score, {"reads": "ranking"}),
    ],
)
def test_own_metrics_equal_the_built_in_ones(n_classes, name, function, options):
    data, predictions = sample(0, n_classes, True)
    own = score(get_metric(own_metric(function, better="lower", **options), data), data, predictions)
    built_in = score(get_metric(name, data), data, predictions)
    assert own.score == pytest.approx(built_in.score)
    assert own.per_split == pytest.approx(built_in.per_split)


def test_an_own_metric_never_ignores_weights():
    data, predictions = sample(0, 0, True)
    with pytest.raises(InputError, match="takes none"):
        headline(own_metric(lambda y, p: abs(y - p).max(), better="lower"), data, predictions)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("rmes", "did you mean 'rmse'"),
        ("auc", "not for regression"),
        ("within:soon", "needs a tolerance"),
        ("within:-1", "needs a tolerance"),
        ("poisson_deviance", "goes down to -1"),
        ("cost:fp=1,fn=2", "two classes"),
        (max, "own_metric"),
    ],
)
def test_unsuitable_metrics_are_refused(metric, message):
    with pytest.raises(InputError, match=message):
        get_metric(metric, table([-1.0, 2.0]))
