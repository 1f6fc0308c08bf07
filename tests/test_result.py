"""The types that mypy checks against are those of real results."""

import json
from pathlib import Path
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import numpy as np
import pytest

import foldwise as fw
from foldwise.results.evidence import Evidence
from foldwise.results.result import EvaluationResult, Result, strict

RELEASED = sorted((Path(__file__).parent / "released" / "format-1").glob("*/result.json"))


def mismatches(value, kind, where="result"):
    """The places where a JSON value is not of its declared type."""
    origin, inner = get_origin(kind), get_args(kind)
    if is_typeddict(kind) and isinstance(value, dict):
        fields = get_type_hints(kind)
        wrong = (kind.__required_keys__ - value.keys()) | (value.keys() - fields.keys())
        parts = [(value[key], fields[key], f"{where}.{key}") for key in value.keys() - wrong]
        return [f"{where}.{key}" for key in wrong] + [each for part in parts for each in mismatches(*part)]
    if origin in (Union, UnionType):
        return min((mismatches(value, each, where) for each in inner), key=len)
    if origin in (list, dict) and type(value) is origin:
        items = value.items() if origin is dict else enumerate(value)
        return [each for key, item in items for each in mismatches(item, inner[-1], f"{where}[{key}]")]
    fits = (
        value in inner
        if origin is Literal
        else kind in (Any, type(value)) or (kind, type(value)) == (float, int)
    )
    return [] if fits else [where]


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: path.parent.name)
def test_released_results_and_evidence_have_the_declared_types(path):
    assert mismatches(fw.open_study(path.parent / "study").to_dict(), Result) == []
    evidence = next(path.parent.glob("study/files/evidence-*.json"))
    assert mismatches(json.loads(evidence.read_text()), Evidence) == []


def test_live_results_have_the_declared_types():
    study = fw.Study(fw.Dataset(Path(__file__).parents[1] / "examples" / "kelp.csv", target="status"))
    evaluation = study.evaluate(["baseline", "logistic:C=1"], cv=3)
    selection = evaluation.select(nested=True, permutations=19, intervals="corrected-t")
    assert mismatches(evaluation.to_dict(), EvaluationResult) == []
    result = study.test(selection).to_dict()
    assert mismatches(result, Result) == []
    assert mismatches(result | {"seed": "0", "extra": 1}, Result) == ["result.extra", "result.seed"]


def test_strict_leaves_only_json_values():
    given = {"a": (np.float32(0.5), np.inf), "b": np.array([[1.0, np.nan]]), "c": np.bool_(True)}
    assert json.dumps(strict(given)) == '{"a": [0.5, null], "b": [[1.0, null]], "c": true}'
