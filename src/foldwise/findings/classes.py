"""Too few rows: of a class, or to spare for a test."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.data import Data
from foldwise.core.errors import counted, listing
from foldwise.findings.finding import Finding, ValidatedModel

_FEW_OF_A_CLASS = 10
_FEW_TEST_ROWS = 30
_FEW_TEST_ROWS_OF_A_CLASS = 5


def rare_class(model: ValidatedModel) -> Iterator[Finding]:
    data = model.rows
    if not data.classes:
        return
    sizes = np.bincount(data.y, minlength=len(data.classes))
    untrained = _splits_that_never_train(model, np.bincount(model.data.y, minlength=len(data.classes)))
    rare = np.flatnonzero((sizes > 0) & ((sizes < _FEW_OF_A_CLASS) | (untrained > 0)))
    if not len(rare):
        return
    rare = rare[np.argsort(sizes[rare], kind="stable")]
    worst = rare[untrained[rare].argmax()]
    label, rows = str(data.classes[worst]), counted(int(sizes[worst]), "training row")
    message = f"The class {label!r} has only {rows}, too few to learn it or to score it in every fold."
    if untrained[worst]:
        splits = counted(int(untrained[worst]), "split")
        message = f"The class {label!r} ({rows}) is missing from the rows that fit the model in {splits}."
    if len(rare) > 1:
        message += f" Also scarce: {listing(data.classes[code] for code in rare if code != worst)}."
    yield Finding(
        "rare-class",
        message,
        "Collect more records; until then, take the map as a rough guide."
        if not data.kind.all_observed
        else "Merge it with a related class, or collect more of it; until then, don't rely on its "
        "predictions.",
        {
            "classes": [data.classes[code] for code in rare],
            "rows": sizes[rare].tolist(),
            "splits_without": untrained[rare].tolist(),
        },
    )


def _splits_that_never_train(model: ValidatedModel, sizes: Ints) -> Ints:
    """Per class, how many splits have none of it to fit to."""
    folds, y, classes = model.folds, model.data.y, len(sizes)
    if folds.leave_out is not None:
        return np.zeros_like(sizes)
    if folds.complementary:
        cells, held = np.unique(folds.layout.split * classes + y[folds.layout.rows], return_counts=True)
        return np.bincount((cells % classes)[held == sizes[cells % classes]], minlength=classes)
    lacking = [np.bincount(y[train], minlength=classes) == 0 for train, _ in folds]
    return np.asarray(np.sum(lacking, axis=0))


def never_predicted(model: ValidatedModel) -> Iterator[Finding]:
    data, held_out = model.data, model.held_out
    if not data.classes or model.is_baseline:
        return
    mass = None if held_out.mass is None else held_out.mass[0]
    called = np.bincount(held_out.predicted[0], mass, len(data.classes))
    seen = np.bincount(data.y[held_out.layout.rows], minlength=len(data.classes))
    missed = [data.classes[code] for code in np.flatnonzero((seen > 0) & (called == 0))]
    if missed:
        yield Finding(
            "class-never-predicted",
            f"The chosen model never predicts {listing(missed)} for a validation row.",
            "If finding it matters, tune the cut-off with --threshold balanced_accuracy."
            if len(data.classes) == 2
            else "If finding it matters, choose by --metric balanced_accuracy, or use the probabilities.",
            {"classes": missed},
        )


def small_test_set(data: Data, rows: int) -> Iterator[Finding]:
    if not rows:
        return
    message = f"The test set has only {counted(rows, 'row')}"
    evidence: dict[str, float] = {"test_rows": rows}
    if rows >= _FEW_TEST_ROWS and not data.kind.all_observed:
        return  # the classes' shares then differ by place; the test's design counts the observations
    if rows >= _FEW_TEST_ROWS:
        # The test labels are sealed, so the training share stands in for them.
        expected = rows * np.bincount(data.y).min() / len(data) if len(data.classes) == 2 else np.inf
        if expected >= _FEW_TEST_ROWS_OF_A_CLASS:
            return
        message = f"The test set should hold only about {counted(round(expected), 'row')} of the rarer class"
        evidence["expected_of_rarer_class"] = float(expected)
    yield Finding(
        "small-test-set",
        f"{message}, so its score will be mostly luck.",
        "Rely on the cross-validated estimate; a new study with --test-size 0 would use every row for it.",
        evidence,
    )
