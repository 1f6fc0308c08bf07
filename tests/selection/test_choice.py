"""The rules, their ties, and thresholds against brute force."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score, roc_curve

import foldwise as fw
from foldwise.core.data import Data
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.metrics import Costs, applicable, get_metric, own_metric, score
from foldwise.selection.choice import choose
from foldwise.selection.held_out import HeldOut
from foldwise.selection.threshold import apply_threshold, threshold_curve

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def held_out_of(y, lines, *, k=2, repeats=1, simplicity=None, **roles):
    """One block for each line: predicted values, or the second class's probabilities."""
    n, lines = len(y), np.tile(np.array(lines, dtype=float), repeats)
    data = Data(X=np.zeros((n, 1)), y=np.array(y), features=("x",), **roles)
    folds = Folds.from_labels(np.tile(np.arange(n) * k // n, (repeats, 1)), scheme="kfold")
    block = Predictions(layout=folds.layout, predicted=lines)
    if data.classes:
        block = replace(
            block, predicted=(lines > 0.5).astype(int), proba=np.stack([1 - lines, lines], axis=-1)
        )
    blocks = [block.take(slice(each, each + 1)) for each in range(len(lines))]
    simplicity = np.arange(len(lines)) if simplicity is None else np.array(simplicity)
    return HeldOut(data=data, folds=folds, blocks=blocks, simplicity=simplicity)


def two_classes(y, lines, **options):
    return held_out_of(y, lines, classes=("no", "yes"), **options)


@given(st.permutations([1, 3, 5]))
def test_ties_go_to_the_simpler_in_any_order(ks):
    choice = choose(two_classes([0, 1] * 4, [[0, 1] * 4] * 3, simplicity=[-k for k in ks]), "error")
    assert ks[choice.winner] == 5
    assert sorted(ks[each] for each in choice.ties) == [1, 3]
    assert choice.ground == "best" and len(choice.ties) == 2


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_only_rounding_counts_as_a_tie_at_any_scale(scale):
    def winner(*errors):
        return choose(held_out_of(np.zeros(4), np.outer(errors, np.full(4, scale))), "mae").winner

    assert winner(0.1 + 0.2, 0.3) == 0
    assert winner(0.300001, 0.3) == 1
    assert winner(5, 4, 3, 2e-15, 1e-15) == 3


@pytest.mark.parametrize("repeats", [1, 20])
def test_one_se_takes_the_simplest_within_reach(repeats):
    errors = [[0.18, 0.22], [0.21, 0.21], [0.25, 0.25]]
    choice = choose(
        held_out_of([0.0, 0.0], errors, simplicity=[2, 1, 0], repeats=repeats), "mae", rule="one-se"
    )
    assert (choice.scores.argmin(), choice.winner) == (0, 1)
    assert choice.margin == pytest.approx(0.02, rel=1e-9 if repeats == 1 else 0.3)


def test_one_se_works_where_splits_have_no_scores():
    rng = np.random.default_rng(0)
    y, noise = rng.normal(size=(2, 200))
    held_out = held_out_of(y, [np.zeros(200), y + 0.501 * noise, y + 0.5 * noise], k=200)
    assert choose(held_out, "r2").winner == 2
    assert choose(held_out, "r2", rule="one-se").winner == 1


def test_candidates_are_numbered_through_long_blocks():
    held_out = held_out_of([0.0, 0.0], np.abs(np.arange(700.0) - 600)[:, None] + [0, 0])
    whole = replace(held_out.blocks[0], predicted=np.vstack([block.predicted for block in held_out.blocks]))
    blocks = [whole.take(slice(10)), whole.take(slice(10, None))]
    choice = choose(replace(held_out, blocks=blocks, failures={20: "failed"}), "mae")
    assert choice.winner == 600
    assert np.delete(choice.scores, 20) == pytest.approx(np.delete(whole.predicted[:, 0], 20))


def test_bias_is_best_at_zero():
    assert choose(held_out_of([0.0, 0.0], [[3, 3], [-1, -1], [-4, -4]]), "mbe").winner == 1


def test_failed_candidates_are_never_ranked():
    held_out = replace(held_out_of([0.0, 0.0], [[0, 0], [2, 2], [1, 1]]), failures={0: "failed"})
    choice = choose(held_out)
    assert (choice.winner, choice.ties) == (2, ())
    assert np.isnan(choice.scores[0])
    with pytest.raises(InputError, match="every candidate failed"):
        choose(replace(held_out, failures=dict.fromkeys(range(3), "failed")))


def test_selecting_on_an_undefined_metric_is_an_error():
    with pytest.raises(InputError, match="no split holds out both classes"):
        choose(two_classes([0, 1] * 5, [[0.5] * 10], k=10), "auc")


def test_a_model_without_probabilities_is_not_silently_dropped():
    held_out = two_classes([0, 1] * 2, [[0.4] * 4, [0, 1] * 2])
    held_out = replace(held_out, blocks=[held_out.blocks[0], replace(held_out.blocks[1], proba=None)])
    assert choose(held_out).winner == 1
    with pytest.raises(InputError, match="no probabilities"):
        choose(held_out, "brier")


@given(st.integers(0, 10_000))
def test_the_tuned_threshold_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    proba = rng.integers(0, 11, 30) / 10
    y = np.append([0, 1], rng.random(28) < proba[2:]).astype(int)
    held_out = two_classes(y, [proba], weights=rng.uniform(0.5, 2, 30), positive=seed % 2)
    data, block = held_out.data, held_out.blocks[0]
    every_cutoff = apply_threshold(data, block, np.arange(12) / 10)
    costs = get_metric(Costs(false_positive=1, false_negative=4), data)
    for metric in [costs, *(each for each in applicable(data) if each.reads == "labels")]:
        brute = metric.loss(score(metric, data, every_cutoff).score).min()
        assert metric.loss(choose(held_out, threshold=metric).score) == pytest.approx(brute), metric.name
        curve = threshold_curve(metric, data, block)
        applied = score(metric, data, apply_threshold(data, block, curve.thresholds)).score
        assert curve.scores == pytest.approx(applied, nan_ok=True, abs=1e-12)


@pytest.mark.parametrize("proba", [[0.3] * 4, [0.2, 0.2, 0.9, 0.9], [0.5] * 4, [1] * 4, [0] * 4])
def test_where_all_cutoffs_tie_a_half_is_kept(proba):
    assert choose(two_classes([0, 1, 0, 1], [proba]), threshold="accuracy").threshold == 0.5


def test_each_candidate_competes_at_its_own_threshold():
    held_out = two_classes([0, 1, 0, 1], [[0.1, 0.9, 0.8, 0.7], [0.1, 0.3, 0.1, 0.3]])
    for metric in ("f1", own_metric(lambda y, p: f1_score(y, p, pos_label="yes"), better="higher")):
        choice = choose(held_out, threshold=metric)
        assert (choice.winner, choice.threshold, choice.score) == (1, pytest.approx(0.2), 1)
    by_brier = choose(held_out, "brier", threshold="f1")
    assert (by_brier.winner, by_brier.threshold) == (0, 0.5)


def test_a_fixed_threshold_is_reached_despite_rounding():
    choice = choose(two_classes([0, 1], [[0.2, 1 - 0.9 + 0.2]]), "error", threshold="0.3")
    assert (choice.score, choice.threshold, choice.tuned_for) == (0, 0.3, None)


@pytest.mark.parametrize(
    ("threshold", "message"),
    [
        ("auc", "doesn't depend on the threshold.*'f1'"),
        (1.5, "from 0 to 1"),
        (float("nan"), "from 0 to 1"),
        ("0,3", "not a number"),
        ("cost:fp=1", "both mistakes"),
        ("cost:fp=0,fn=1", "above 0"),
    ],
)
def test_bad_thresholds_are_refused(threshold, message):
    with pytest.raises(InputError, match=message):
        choose(two_classes([0, 1], [[0.2, 0.7]]), threshold=threshold)


def test_every_candidate_is_scored_at_its_own_tuned_threshold(root):
    data = fw.Dataset(root / "examples/kelp.csv", target="status")
    evaluation = fw.evaluate(data, ["logistic:C=0.001,1", "knn:k=5"])
    candidates = evaluation.select("auc", threshold="tss").to_dict()["candidates"]
    for index, candidate in enumerate(candidates):
        held_out = evaluation.held_out.predictions(index)
        positive, proba = data.data.y[held_out.layout.rows] == 1, held_out.proba[0, :, 1]
        false_alarms, hits, _ = roc_curve(positive, proba)
        scores = {name: each["score"] for name, each in candidate["metrics"].items()}
        assert scores["tss"] == pytest.approx((hits - false_alarms).max())
        assert scores["error"] == pytest.approx(np.mean((proba >= candidate["threshold"]) != positive))
