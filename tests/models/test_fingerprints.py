"""A seal knows a tested model by its fingerprint, so those of the built-in models must never change.

`fingerprints.json` has the first digits of those that version 0.1.0 gave. LightGBM, `linear` and the large
linear models hold settings that depend on a library's release, so only our classes in them are pinned.
"""

import json
from importlib import import_module
from pathlib import Path
from pkgutil import walk_packages

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import foldwise as fw
from foldwise import models
from foldwise.core.fingerprint import fingerprint
from foldwise.models import Blend, list_candidates, named_models
from foldwise.models.estimators import OwnEstimator
from foldwise.models.identity import identity

PINNED = json.loads((Path(__file__).parent / "fingerprints.json").read_text(encoding="utf-8"))
DIGITS = 16


def table(target):
    """64 rows of whole numbers, whose means and variances are exact on any machine."""
    row = np.arange(64)
    targets = {"number": row * 5 % 16 + 20.0, "classes": row % 2, "presences": (row % 4 == 0).astype(int)}
    columns = {"depth": row * 7 % 32 * 1.0, "soil": np.array(["clay", "loam", "peat"])[row % 3]}
    places = {"east": 1_000.0 + row % 8 * 100, "north": 2_000.0 + row // 8 * 100}
    return fw.Dataset(
        pl.DataFrame({**columns, **places, "y": targets[target]}),
        target="y",
        task="regression" if target == "number" else "classification",
        coords=("east", "north"),
        presence_background=target == "presences",
    ).data


def fingerprint_of(target, text):
    """The fingerprint of a model's last candidate, or of an equal blend of models joined by " & "."""
    data = table(target)
    members = [list_candidates(named_models(member), data, 48)[-1] for member in text.split(" & ")]
    candidate = Blend.of("blend", members, [0.5, 0.5], None, data) if len(members) > 1 else members[0]
    return fingerprint(identity(candidate, 0))[:DIGITS]


@pytest.mark.parametrize(
    ("target", "text"), [(target, text) for target, texts in PINNED["models"].items() for text in texts]
)
def test_a_built_in_model_keeps_its_fingerprint(target, text):
    assert fingerprint_of(target, text) == PINNED["models"][target][text]


def test_a_default_that_changed_between_releases_does_not_change_a_fingerprint():
    plain = fingerprint(make_pipeline(LogisticRegression()))
    assert (
        fingerprint(make_pipeline(LogisticRegression(C=1.0, solver="lbfgs"), transform_input=None)) == plain
    )
    assert fingerprint(make_pipeline(LogisticRegression(C=2.0))) != plain


def own_classes():
    """foldwise's own estimator classes, less the bases that others extend."""
    names = [module.name for module in walk_packages(models.__path__, "foldwise.models.")]
    values = [value for name in names for value in vars(import_module(name)).values()]
    return {
        value
        for value in values
        if isinstance(value, type)
        and issubclass(value, OwnEstimator)
        and (not value.__subclasses__() or "stored_name" in vars(value))
    }


def test_each_of_our_classes_has_a_stored_name_and_the_released_ones_keep_theirs():
    by_name = {vars(kind)["stored_name"]: fingerprint(kind)[:DIGITS] for kind in own_classes()}
    assert len(by_name) == len(own_classes())
    assert PINNED["classes"].items() <= by_name.items()


def test_a_blend_that_bounds_its_members_is_another_model():
    """The two agree on the training rows, so only the fingerprint can keep their tests apart."""
    data = table("number")
    members = [list_candidates(named_models(name), data, 48)[-1] for name in ("ridge", "poisson")]
    free, bounded, as_stored = (
        fingerprint(identity(Blend.of("blend", members, [0.5, 0.5], None, data, target_range), 0))
        for target_range in (None, (20.0, 35.0), [20.0, 35.0])
    )
    assert free != bounded
    assert bounded == as_stored
