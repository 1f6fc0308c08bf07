"""Collects the fits of a run into its Outcome."""

import re
import shutil
import tempfile
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from foldwise.core.errors import InputError
from foldwise.core.predictions import Predictions
from foldwise.engines import REFIT
from foldwise.running.work import ALL_SPLITS, Fits, Notice, Outcome, SplitFit, Work

MEMORY_BUDGET = 2**30  # bytes; a larger array of predictions lives in a temporary file


class Collector:
    """The predictions so far, and which fits are still owed."""

    def __init__(self, work: Work, progress: Callable[[int, int], None] | None) -> None:
        self._layout = work.folds.layout
        self._n_classes = work.n_classes
        self._progress = progress
        n_candidates = len(work.grid)
        self._shape = (n_candidates, len(self._layout.rows))
        self._wants_proba = work.proba and work.n_classes > 0
        values_per_entry = 1 + work.n_classes if self._wants_proba else 1
        _check_room(8 * prod(self._shape) * values_per_entry)
        self._arrays = {"predicted": allocate(self._shape, np.intp if work.n_classes else np.float64)}
        self._filled = {name: np.zeros(n_candidates, dtype=bool) for name in ("proba", "decision")}
        self.owed = np.ones((n_candidates, self._layout.n_splits), dtype=bool)
        self._done, self._reported = 0, -1
        self._engines = [REFIT] * n_candidates
        self._declined: dict[int, tuple[int, str]] = {}  # with the first split that gave the reason
        self._single_precision: set[int] = set()
        self._fitted: dict[tuple[int, int], SplitFit] = {}
        self._failures: dict[int, tuple[int, str]] = {}
        self._warnings: dict[tuple[str, str], tuple[str, set[int]]] = {}

    def room_for(self, candidates: Sequence[int]) -> tuple[Predictions, bool]:
        """Where an engine can write every split of these candidates, and whether that is their own place."""
        names = ["predicted", "proba"] if self._wants_proba else ["predicted"]
        which = _index(candidates)
        arrays: dict[str, Any] = {}
        for name in names:
            whole = self._array(name)
            shape = (len(candidates), *whole.shape[1:])
            arrays[name] = whole[which] if isinstance(which, slice) else allocate(shape, whole.dtype)
        return Predictions(layout=self._layout, **arrays), isinstance(which, slice)

    def add(self, fits: Fits, *, in_place: bool = False) -> None:
        which = _index(fits.candidates)
        whole = fits.split == ALL_SPLITS
        for category, message in fits.warnings:
            # Messages that differ only in their numbers are one warning.
            key = (category, re.sub(r"-?\d[\d.e+-]*", "", message))
            example, candidates = self._warnings.get(key, (message, set()))
            self._warnings[key] = (min(example, message), candidates.union(fits.candidates))
        if fits.predictions is None:
            _note(self._failures, fits, str(fits.failure))
            self._settle(which, slice(None))
            return
        entries = slice(None) if whole else self._layout.span(fits.split)
        for name, values in fits.arrays.items():
            if name in self._filled:
                self._filled[name][which] = True
            if not in_place:
                self._array(name)[which, entries] = values
        if fits.predictions.proba is not None and fits.predictions.proba.dtype == np.float32:
            self._single_precision.update(fits.candidates)
        for candidate, fitted in zip(fits.candidates, fits.fitted, strict=False):
            self._fitted[candidate, fits.split] = fitted
        if fits.declined is not None:
            _note(self._declined, fits, fits.declined)
        if fits.engine != REFIT:
            for candidate in fits.candidates:
                self._engines[candidate] = fits.engine
        self._settle(which, slice(None) if whole else fits.split)

    def reopen(self, candidate: int, splits: Sequence[int]) -> None:
        """Owe again the fits that an engine handed back."""
        self.owed[candidate, splits] = True
        self._done -= len(splits)
        if self.owed[candidate].all():
            self._engines[candidate] = REFIT

    def report(self, underway: int = 0) -> None:
        """Report progress, counting `underway` fits that an engine has yet to hand in."""
        if self._progress is not None and self._done + underway > self._reported:
            self._reported = self._done + underway
            self._progress(self._reported, self.owed.size)

    def outcome(self, *, weighted: bool) -> Outcome:
        failed = sorted(self._failures)
        self._arrays["predicted"][failed] = 0 if self._n_classes else np.nan
        for name, filled in self._filled.items():
            filled[failed] = False
            if filled.any():
                self._arrays[name][~filled] = np.nan
            else:
                self._arrays.pop(name, None)
        declined = {number: reason for number, (_, reason) in self._declined.items()}
        arrays: dict[str, Any] = self._arrays
        return Outcome(
            predictions=Predictions(layout=self._layout, **arrays),
            engines=tuple(self._engines),
            declined=tuple(map(declined.get, range(len(self._engines)))),
            failures={number: self._failures[number][1] for number in failed},
            weighted=weighted,
            fitted=self._fitted,
            single_precision=frozenset(self._single_precision),
            warnings=tuple(
                Notice(category, message, tuple(sorted(candidates)))
                for (category, _), (message, candidates) in sorted(self._warnings.items())
            ),
        )

    def _array(self, name: str) -> NDArray[Any]:
        if name not in self._arrays:
            self._arrays[name] = allocate((*self._shape, self._n_classes), np.float64)
        return self._arrays[name]

    def _settle(self, candidates: Any, splits: int | slice) -> None:
        self._done += int(np.count_nonzero(self.owed[candidates, splits]))
        self.owed[candidates, splits] = False


def allocate(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros, backed past the memory budget by a file that has no name and so can't be left behind."""
    size = prod(shape) * np.dtype(dtype).itemsize
    if size <= MEMORY_BUDGET:
        return np.zeros(shape, dtype=dtype)
    _check_room(size)
    with tempfile.TemporaryFile() as file:
        return np.memmap(file, dtype=dtype, mode="w+", shape=shape)


def _check_room(size: int) -> None:
    if size > MEMORY_BUDGET and size > (free := shutil.disk_usage(tempfile.gettempdir()).free):
        raise InputError(
            f"The held-out predictions need {size / 1e9:,.1f} GB, and {tempfile.gettempdir()} has "
            f"{free / 1e9:,.1f} GB free; use fewer candidates or repeats, or set TMPDIR to a larger disk."
        )


def _index(candidates: Sequence[int]) -> slice | list[int]:
    """An index for candidates in increasing order: a slice where one will do, since it gives views."""
    first, last = candidates[0], candidates[-1]
    return slice(first, last + 1) if last - first + 1 == len(candidates) else list(candidates)


def _note(reasons: dict[int, tuple[int, str]], fits: Fits, reason: str) -> None:
    """Keep the earliest split's reason, whatever the order in which workers finish."""
    stated = (fits.split, reason)
    for candidate in fits.candidates:
        reasons[candidate] = min(reasons.get(candidate, stated), stated)
