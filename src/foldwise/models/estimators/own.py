"""What one of foldwise's own estimator classes says about itself."""

from collections.abc import Mapping
from typing import ClassVar


class OwnEstimator:
    """A base for the estimators and transformers that the built-in models bring.

    A seal recognises a tested model by a digest of each step's `stored_name` and of its attributes, in the
    order that `__init__` sets them. A released class may move or be renamed, but must keep both.
    """

    stored_name: ClassVar[str]  # each concrete class states its own, in the form "foldwise.models.x.Name"
    family: ClassVar[str] = "other"  # of FAMILIES. A "linear" one has `coef_`, `intercept_` and an equation
    link: ClassVar[str | None] = None  # "log" or "logit", for a generalised linear model
    labels_by_probability: ClassVar[bool] = False  # whether `predict` gives the most probable class
    takes_effort: ClassVar[bool] = False  # whether `fit` needs the `effort` behind the rates that it is given
    makes_curves: ClassVar[bool] = False  # for a transformer: whether no model after it counts as linear
    # For settings that `simplicity.py` doesn't know: +1 if a larger value is more flexible, or else -1.
    setting_directions: ClassVar[Mapping[str, int]] = {}
