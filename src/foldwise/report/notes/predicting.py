"""The words of notes on the rows and cells that a fitted model predicts."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.core.rounding import share


def _test_classes_unseen(count: int, classes: tuple[object, ...], known: int) -> str:
    others = ", and as not positive in the other metrics" if known == 2 else ""
    return (
        f"No training row has the class of {counted(count, 'test row')} ({listing(classes)}); each counts "
        f"as an error{others}."
    )


WORDING: dict[str, Callable[..., str]] = {
    "predictor-missing": lambda name, count, rows: (
        f"The predictor {name!r} is missing in {count:,} of {counted(rows, 'row')}."
    ),
    "predictor-has-new-category": lambda name, count, rows: (
        f"The predictor {name!r} has a category that no training row had in {count:,} of "
        f"{counted(rows, 'row')}."
    ),
    "groups-unknown": lambda name, count, rows: (
        f"In {count:,} of {counted(rows, 'row')}, {name!r} is not a group that the model learned from."
    ),
    "groups-unvalidated": lambda count, rows: (
        f"In {count:,} of {counted(rows, 'row')}, the group had only one training row; no held-out row was "
        "predicted from so little."
    ),
    "groups-of-one-row": lambda count: (
        f"The estimate is for groups with several rows. {count:,} groups have only one, which can't be held "
        "out, so their new rows will be flagged and get no prediction interval."
    ),
    "no-interval-for-group": lambda count: (
        f"There is no prediction interval for {counted(count, 'row')} whose group no held-out row stands for."
    ),
    "no-interval-for-category": lambda count: (
        f"There is no prediction interval for {counted(count, 'row')} with a new category, since the "
        "held-out errors are for known ones."
    ),
    "no-interval-for-gaps": lambda count: (
        f"There is no prediction interval for {counted(count, 'row')} with missing predictors, since too few "
        "held-out rows had such gaps."
    ),
    "no-interval-for-cells": lambda count: (
        f"There is no prediction interval for {counted(count, 'cell')} with a category or group that no "
        "held-out row stands for."
    ),
    "test-classes-unseen": _test_classes_unseen,
    "predicted-negative": lambda count, among: (
        f"The prediction is below 0 in {count:,} of the {among:,}, though no training row's value was. If "
        "the target can't be negative, use a model that keeps to that, such as 'poisson'."
    ),
    "band-codes": lambda labels: (
        f"In the band 'predicted', {', '.join(f'{code} is {label!r}' for code, label in labels.items())}."
    ),
    "layer-has-new-category": lambda name, count: (
        f"The layer {name!r} has a category that no training row had in {counted(count, 'cell')}."
    ),
    "layer-beyond-range": lambda name, part: (
        f"The layer {name!r} is beyond its training range in {share(part)} of the cells."
    ),
}
