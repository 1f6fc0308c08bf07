"""What a splitter is, and the checks of options that splitters share."""

from dataclasses import is_dataclass, replace
from typing import Any, NamedTuple, Protocol, cast, runtime_checkable

import numpy as np

from foldwise.core.arrays import Ints
from foldwise.core.checks import check_count
from foldwise.core.data import Data, HasData
from foldwise.core.errors import InputError
from foldwise.core.folds import Folds
from foldwise.core.question import Question
from foldwise.core.streams import Stream
from foldwise.splitters.region import Region


@runtime_checkable
class Splitter(Protocol):
    """A small immutable value that makes folds. Random ones have `seed`; None is the study's seed, or 0."""

    def folds(self, data: Data | HasData) -> Folds: ...


class WholeUnits(NamedTuple):
    """The blocks, clusters or folds that test rows are drawn from."""

    unit: Ints  # per row; -1 for rows that only train
    name: str  # in the plural
    region: Region  # their shape, and any buffer around them


@runtime_checkable
class StatesQuestion(Splitter, Protocol):
    """A splitter that knows its question before it splits, so that test rows can be drawn to ask the same."""

    def question(self, data: Data) -> Question | None:
        """The question that this splitter's folds of `data` answer; None if only the folds can tell."""


@runtime_checkable
class HoldsOutUnits(Splitter, Protocol):
    """A splitter that holds out units of its own making, and so needs whole ones as its test set."""

    def whole_units(self, data: Data, share: float) -> WholeUnits: ...


def with_defaults(splitter: Any, **given: Any) -> Splitter:
    """The splitter, and any that it is crossed with, with `given` in place of options left at None."""
    changes = {name: value for name, value in given.items() if getattr(splitter, name, False) is None}
    if getattr(splitter, "across", None) is not None:
        changes["across"] = with_defaults(splitter.across, domain=given.get("domain"))
    can_change = bool(changes) and is_dataclass(splitter)
    return cast(Splitter, replace(splitter, **changes) if can_change else splitter)


def generator(seed: int | None, stream: Stream | None = None) -> np.random.Generator:
    """Random numbers for a splitter's seed, which is 0 if it was left at None."""
    if seed is not None:
        check_count("seed", seed, least=0)
    return np.random.default_rng(seed or 0) if stream is None else stream.generator(seed or 0)


def check_enough(count: int, what: str, k: int) -> None:
    """Refuse more folds than there are rows, groups or dates to fill them."""
    if count < k:
        remedy = f"ask for {count:,} folds or fewer" if count > 1 else "validation needs at least 2"
        raise InputError(f"{k:,} folds need at least {k:,} {what}s, but the data has {count:,}; {remedy}.")
