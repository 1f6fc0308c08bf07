from types import SimpleNamespace

import pytest

from foldwise.findings import after_test
from foldwise.findings.scores import grid_edge
from foldwise.findings.wording import METRICS


def edge(values, scores):
    candidates = [
        {"model": "knn", "params": {"k": k}, "score": s} for k, s in zip(values, scores, strict=True)
    ]
    result = {
        "candidates": candidates,
        "selected": min(candidates, key=lambda each: each["score"]),
        "estimate": {"low": 0.9, "high": 1.1},
        "baseline": None,
    }
    return [each.evidence["value"] for each in grid_edge(SimpleNamespace(metric=METRICS["rmse"]), result)]


@pytest.mark.parametrize(
    ("values", "scores", "flagged"),
    [
        ([1, 3, 5], [1.6, 1.3, 1.0], [5]),
        ([7, 3, 5], [1.6, 1.0, 1.3], [3]),
        ([0.1, 1.0, 10.0], [1.0, 1.3, 1.6], [0.1]),
        ([1, 3, 5], [1.0, 1.3, 1.6], []),  # no K is below 1
        ([1, 3, 5], [1.6, 1.001, 1.0], []),  # it has levelled off
        ([1, 3, 5], [1.6, 1.0, 1.3], []),
        (["a", "b", "c"], [1.6, 1.3, 1.0], []),
    ],
)
def test_a_winner_at_the_edge_of_its_grid(values, scores, flagged):
    assert edge(values, scores) == flagged


@pytest.mark.parametrize(
    ("test", "word"),
    [
        ((0.28, 0.22, 0.34), None),
        ((0.40, 0.33, 0.47), "worse"),
        ((0.05, 0.02, 0.10), "better"),
        ((0.28, None, None), None),
        ((0.40, None, None), "worse"),
        ((None, None, None), None),
    ],
)
def test_the_test_score_disagrees_when_the_intervals_do_not_meet(test, word):
    result = {
        "metric": "error",
        "better": "lower",
        "estimate": {"value": 0.2, "low": 0.15, "high": 0.25},
        "test": dict(zip(("score", "low", "high"), test, strict=True)) | {"baseline": None},
    }
    assert [f"is {word} than" in each.message for each in after_test(result)] == [True] * bool(word)
