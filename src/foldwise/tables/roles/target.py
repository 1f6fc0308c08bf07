"""The target: classes or a quantity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core import limits
from foldwise.core.data import Data, Label
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.tables.cells.column import Column, label_text, whole
from foldwise.tables.cells.negation import is_negation
from foldwise.tables.names import find, resolve, words
from foldwise.tables.options import option

_MOST_CODES = 10
_COUNT_WORDS = {"count", "counts", "n", "num", "number", "abundance", "richness", "total", "individuals"}
_CLASS_WORDS = {"class", "code", "type", "category", "landcover", "landuse", "lulc", "lc"}


@dataclass(frozen=True)
class CodedTarget:
    y: NDArray[Any]
    classes: tuple[Label, ...] = ()
    positive: int = 1
    notes: tuple[Note, ...] = ()


def check_task(task: str | None) -> None:
    if task not in (None, "classification", "regression"):
        raise InputError(f"{option('task')} must be 'classification' or 'regression', not {task!r}.")


def read_target(column: Column, task: str | None, positive: Label | None) -> CodedTarget:
    """The target as amounts or as coded classes, from a column that has no missing values."""
    name = column.name
    notes = list[Note]()
    if column.kind == "date":
        raise InputError(f"The target {name!r} holds dates; predict a number, such as the day of the year.")
    if task is None and column.kind == "number" and positive is None:
        task, notes = _infer_task(column)
    if task == "regression":
        if column.kind == "text":
            raise InputError(
                f"The target {name!r} holds labels, so it needs {option('task', 'classification')}."
            )
        if positive is not None:
            raise InputError(f"A regression has no positive class; leave out {option('positive')}.")
        return CodedTarget(column.values, notes=tuple(notes))
    distinct = np.unique(column.values)
    limits.CLASSES.check(len(distinct), subject=f"The target {name!r}")
    classes: tuple[Label, ...] = tuple(distinct.tolist())
    if column.kind == "text":
        classes = tuple(column.levels[int(code)] for code in distinct)
    elif column.kind == "flag":
        classes = tuple(map(bool, distinct))
    elif whole(distinct):
        classes = tuple(map(int, distinct))
    y = np.searchsorted(distinct, column.values)
    position = default_positive(classes) if positive is None else _position(positive, classes, name)
    return CodedTarget(y, classes, position, tuple(notes))


def default_positive(classes: tuple[Label, ...]) -> int:
    """The positive one of two sorted classes: the later, unless that is the negation of the other."""
    return 0 if len(classes) == 2 and is_negation(str(classes[1]), str(classes[0])) else 1


def other_task(data: Data) -> str:
    """The end of a remedy that offers the other task, if the target allows it."""
    if data.classes:
        possible = not isinstance(data.classes[0], str)
    else:
        possible = whole(data.y) and len(np.unique(data.y)) <= limits.CLASSES.most
    return (
        f", or set {option('task', 'regression' if data.classes else 'classification')}" if possible else ""
    )


def _infer_task(column: Column) -> tuple[str, list[Note]]:
    """The task for a target of numbers, and a note where it is in doubt.

    Whole numbers are classes if their name says so, or they are few and none is a rare extreme.
    """
    name = column.name
    values = column.values
    if not whole(values):
        return "regression", []
    distinct, counts = np.unique(values, return_counts=True)
    if len(distinct) <= 2:
        return "classification", []
    if _names_classes(name) and len(distinct) <= min(limits.CLASSES.most, len(values) / 2):
        return "classification", [Note("target-as-classes", name=name, count=len(distinct))]
    if len(distinct) > 3 * _MOST_CODES:
        return "regression", []
    few = len(distinct) <= min(_MOST_CODES, len(values) / 2)
    rare = counts < max(3, counts.mean() / 4)
    even = not rare.any()
    if len(distinct) <= 4:  # a rare class is likelier, unless they tail off from the least as counts do
        straggles = counts[-1] < 3 or np.ptp(np.diff(distinct)) > 0
        even = not (distinct[0] in (0, 1) and counts[0] > len(values) / 2 and rare[-1] and straggles)
    if few and even and not _COUNT_WORDS & set(words(name)):
        return "classification", [Note("target-as-classes", name=name, count=len(distinct))]
    return "regression", [Note("target-as-amounts", name=name, count=len(distinct))]


def _names_classes(name: str) -> bool:
    """Whether a name ends as `veg_class`, `CODE_18` or `Land cover ID` do. `class_size` is an amount."""
    parts = [word for word in words(name) if not word.isdigit() and word != "id"]
    return bool({"".join(parts[-1:]), "".join(parts[-2:])} & _CLASS_WORDS and not _COUNT_WORDS & {*parts})


def _position(positive: Label, classes: tuple[Label, ...], target: str) -> int:
    labels = [label_text(label) for label in classes]
    # A third class may be in the test rows alone, so `check_positive` waits for the training rows.
    if positive not in classes and not find(label_text(positive), labels):
        check_positive(classes, target)
    if positive in classes:
        return classes.index(positive)
    return labels.index(resolve(label_text(positive), labels, kind="class"))


def check_positive(classes: tuple[Label, ...], target: str) -> None:
    if len(classes) > 2:
        raise InputError(
            f"{option('positive')} needs two classes, and {target!r} has {len(classes)} "
            f"({listing(classes)}); leave it out."
        )
