"""The words of notes on the rows and cells that a fitted model predicts."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.core.rounding import figure, share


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
    "no-interval-for-random-group": lambda count: (
        f"There is no prediction interval for {counted(count, 'row')}, since held-out errors are either for "
        "known groups or for new ones, and these are of the other kind. For later years or dates, select "
        "with --time; for other new groups, with --groups; and for known ones, with --same-groups too."
    ),
    "term-undefined": lambda term, count, rows: (
        f"The term {term} has no value in {count:,} of {counted(rows, 'row')}, as with the log of 0."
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
        f"There is no prediction interval for {counted(count, 'cell')} that no held-out row stands for: "
        "they have a new category or group, or lie far beyond the training rows."
    ),
    "no-interval-for-far-rows": lambda count: (
        f"There is no prediction interval for {counted(count, 'row')} far beyond the training rows' values, "
        "places or dates, since no held-out row shows how wrong the model is there."
    ),
    "scored-without-weights": lambda name: (
        f"The estimate is weighted by {name!r}, which these rows lack, so their score has another basis."
    ),
    "scored-at-other-effort": lambda ratio: (
        f"These rows have {figure(ratio, 0.1)} times the training rows' mean effort. Errors grow with "
        "effort, so go by the baseline, the intervals and the bias, and not by the estimate."
    ),
    "scored-outside-area": lambda count, rows: (
        f"The estimate doesn't speak for {count:,} of the {counted(rows, 'row')}, which are unlike those "
        "that the model learned from (outside_area)."
    ),
    "scored-in-known-groups": lambda count, rows: (
        f"In {count:,} of {counted(rows, 'row')}, the group is one that the model learned from. The "
        "estimate is for new groups, on which it may do worse."
    ),
    "scored-at-known-dates": lambda count, rows: (
        f"In {count:,} of {counted(rows, 'row')}, the date is no later than those that the model learned "
        "from. The estimate is for later dates, on which it may do worse."
    ),
    "test-classes-unseen": _test_classes_unseen,
    "predicted-negative": lambda count, among: (
        f"The prediction is below 0 in {count:,} of the {among:,}, though no training row's value was. If "
        "the target can't be negative, use a model that keeps to that, such as 'poisson' or one with "
        "transform=log."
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
