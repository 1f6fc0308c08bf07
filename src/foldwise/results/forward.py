"""The types of a result's `forward`."""

from typing import TypedDict


class ForwardStepDict(TypedDict):
    feature: str  # added at this step of the search of all training rows
    inner: float | None  # the score that it was added by, which flatters
    held_out: float | None  # of the outer folds, each with this many predictors from its own search


class ForwardDict(TypedDict):
    name: str  # of the candidate
    metric: str  # that the search goes by
    kept: list[str]  # in the order that they were added
    pool: int  # the predictors that it chose from
    searches: int  # one for each split
    times_kept: dict[str, int]  # the most frequent first
    steps: list[ForwardStepDict]  # those kept, and a few more
