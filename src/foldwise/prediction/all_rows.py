"""The tested model, fitted again to every usable row."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from foldwise.core.arrays import Bools, Floats, Ints
from foldwise.core.data import Data
from foldwise.core.derived.derivation import Derivation
from foldwise.core.errors import counted, listing
from foldwise.core.forecasts import as_forecasts
from foldwise.prediction.wild_rows import wild_rows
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
    # Per row, unless a stored study kept neither.
    is_test: Bools | None = None
    row_numbers: Ints | None = None  # as in the user's table
    is_separate_table: bool = False

    def as_new_rows(self, training: Data) -> Data:
        """The rows as the tested model reads them: a category that it lacks has the next free code."""
        X = self.data.X.copy()
        for name, levels in training.levels.items():
            at = self.data.features.index(name)
            X[:, at] = np.minimum(X[:, at], len(levels))
        return replace(self.data, X=X, levels=training.levels, derivations=training.derivations)


def refit_on_all_rows(model: "FittedModel", further: FurtherRows) -> "FittedModel":
    """The model, fitted to the further rows too, less any that are wild.

    Its settings, predictors, threshold and intervals stay those that were validated.
    """
    training, others = model.training, further.data
    parts = [f"{len(training):,} training", f"{len(others) - further.left_out:,} test"]
    if further.left_out:
        parts.append(f"{further.left_out:,} left out of both")
    caveats = [further.caveat] if further.caveat else []
    if wild := sorted(wild_rows(model, further.as_new_rows(training))):
        numbers = "" if further.row_numbers is None else f" ({_rows_named(further.row_numbers[wild])})"
        caveats.append(f"but for {counted(len(wild), 'row')} with a wild value{numbers}")
        others = others.take(np.delete(np.arange(len(others)), wild))
    if further.is_separate_table and not training.kind.all_observed:
        # A survey's absences lie where people chose to look, so they are no sample of what is available.
        observed = np.flatnonzero(others.observed)
        caveats.append(f"but for the test table's {len(others) - len(observed):,} rows that are no presences")
        others = others.take(observed)
    if model.threshold is not None and len(others.classes) > 2:
        known = np.flatnonzero(others.y < 2)
        caveats.append(
            f"but for {counted(len(others) - len(known), 'row')} of {listing(others.classes[2:])}, since its "
            "threshold is for two classes"
        )
        others = replace(others.take(known), classes=others.classes[:2])
    data = replace(_joined(training, others), derivations=_knowing_groups(training, further.groups))
    examples = as_forecasts(data)
    return replace(
        model,
        fitted=model.fitted.candidate.for_rows(examples).fit(examples, model.seed),
        schema=model.schema.coded_as(data, further.groups),
        training=data,
        origin=", ".join([f"all {len(training) + len(further.data):,} rows ({', '.join(parts)})", *caveats]),
    )


def _rows_named(numbers: Ints) -> str:
    shown = ", ".join(map(str, numbers[:5].tolist())) + (" and more" if len(numbers) > 5 else "")
    return f"row {shown}" if len(numbers) == 1 else f"rows {shown}"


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
    X = np.concatenate([part.X for part in both])
    levels = {name: tuple(sorted({*own, *others.levels[name]})) for name, own in training.levels.items()}
    for name, at in zip(levels, training.positions(list(levels)), strict=True):
        X[:, at] = np.concatenate([_recoded(part.X[:, at], part.levels[name], levels[name]) for part in both])
    y, positive = np.concatenate([training.y, others.y]), training.positive
    classes = tuple(
        sorted({*training.classes, *others.classes}, key=lambda label: (isinstance(label, str), label))
    )
    if classes:
        y = np.concatenate([_recoded(part.y, part.classes, classes) for part in both]).astype(np.intp)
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
