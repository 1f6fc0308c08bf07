"""The tested model, fitted again to every usable row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data
from foldwise.core.derived.derivation import Derivation
from foldwise.core.errors import counted, listing
from foldwise.tables.cells.column import recode

if TYPE_CHECKING:  # a report is made without scikit-learn
    from foldwise.prediction.fitted_model import FittedModel


@dataclass(frozen=True, eq=False, kw_only=True)
class FurtherRows:
    """The usable rows that didn't train: the test rows, and those left out around them."""

    data: Data  # with any categories and classes that the training rows lack
    groups: tuple[str, ...] = ()  # the label of each group, the training rows' first
    left_out: int = 0  # how many of them are no test rows
    caveat: str | None = None  # a clause on the rows that are not among them


def refit_on_all_rows(model: "FittedModel", further: FurtherRows) -> "FittedModel":
    """Its settings, predictors, threshold and intervals stay those that were validated."""
    training, others = model.training, further.data
    parts = [f"{len(training):,} training", f"{len(others) - further.left_out:,} test"]
    if further.left_out:
        parts.append(f"{further.left_out:,} left out between them")
    caveats = [further.caveat] if further.caveat else []
    if model.threshold is not None and len(others.classes) > 2:
        known = np.flatnonzero(others.y < 2)
        caveats.append(
            f"but for {counted(len(others) - len(known), 'row')} of {listing(others.classes[2:])}, since its "
            "threshold is for two classes"
        )
        others = replace(others.take(known), classes=others.classes[:2])
    data = replace(_joined(training, others), derivations=_knowing_groups(training, further.groups))
    return replace(
        model,
        fitted=model.fitted.candidate.for_rows(data).fit(data, model.seed),
        schema=model.schema.coded_as(data, further.groups),
        training=data,
        origin=", ".join([f"all {len(training) + len(further.data):,} rows ({', '.join(parts)})", *caveats]),
    )


def _knowing_groups(training: Data, labels: tuple[str, ...]) -> tuple[Derivation, ...]:
    """The training rows' derivations, with the groups that the further rows add."""
    term = training.group_term
    return tuple(
        replace(term, labels=labels) if term is not None and derivation is term else derivation
        for derivation in training.derivations
    )


def _joined(training: Data, others: Data) -> Data:
    """The training rows keep their positions, which prediction intervals know them by."""
    both = training, others.keep(training.features)
    X = np.concatenate([each.X for each in both])
    levels = {name: tuple(sorted({*own, *others.levels[name]})) for name, own in training.levels.items()}
    for name, at in zip(levels, training.positions(list(levels)), strict=True):
        X[:, at] = np.concatenate([_recoded(each.X[:, at], each.levels[name], levels[name]) for each in both])
    y, positive = np.concatenate([training.y, others.y]), training.positive
    classes = tuple(sorted({*training.classes, *others.classes}, key=lambda it: (isinstance(it, str), it)))
    if classes:
        y = np.concatenate([_recoded(each.y, each.classes, classes) for each in both]).astype(np.intp)
        positive = classes.index(training.classes[positive])
    if training.weights is not None and others.weights is None:  # a separate test table may have none
        others = replace(others, weights=np.full(len(others), training.weights.mean()))
    if training.groups is not None and others.groups is None:
        others = replace(others, groups=training.groups.max() + 1 + np.arange(len(others)))
    return replace(
        training, X=X, y=y, levels=levels, classes=classes, positive=positive
    ).with_roles_followed_by(others)


def _recoded(codes: Floats, old: Sequence[Any], new: Sequence[Any]) -> Floats:
    """A code past the old labels, which stands for any unseen category, becomes a missing value."""
    position = {label: at for at, label in enumerate(new)}
    return recode(np.minimum(codes, len(old)), [*(position[label] for label in old), np.nan])
