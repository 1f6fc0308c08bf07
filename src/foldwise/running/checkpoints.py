"""Saves fits as they finish, and recalls those of earlier runs."""

import json
import sys
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from hashlib import sha256
from time import monotonic
from typing import Any

import numpy as np
import scipy
import sklearn

from foldwise.core.fingerprint import Fingerprints
from foldwise.core.folds import Layout
from foldwise.core.predictions import Predictions
from foldwise.running.plans import Plan
from foldwise.running.work import ALL_SPLITS, Cache, Fits, Work

SAVE_SECONDS = 0.2  # quick fits are saved together; this much work is the most that a kill can lose
SLOW_SECONDS = 2.0  # until a run has taken this long, a fast engine's results are not worth saving
MOST_BYTES = 2**28  # of one record


class Checkpoints:
    """One run's dealings with the cache, if there is one."""

    def __init__(self, cache: Cache | None, work: Work, plans: Sequence[Plan]) -> None:
        self._cache = cache
        self._work = work
        self._fast = {plan.number for plan in plans if plan.array_engine}
        self._plans = {plan.number: plan for plan in plans}
        self._keys: dict[int, str | None] = {}
        self._fingerprints = Fingerprints()
        self._unsaved: list[tuple[str, int, bytes]] = []
        self._started = self._saved = monotonic()
        self._recorded = 0

    def recall(self, numbers: Sequence[int]) -> Iterator[Fits]:
        """The fits that earlier runs saved for the candidates with these numbers."""
        if self._cache is None:
            return
        # Hashing a table takes about as long as a fast engine, so first ask whether one was ever slow on it.
        marks = {self._mark(number) for number in self._fast.intersection(numbers)}
        marked = {mark for mark in marks if list(self._cache.load(mark))}
        for number in numbers:
            if (number not in self._fast or self._mark(number) in marked) and (key := self._key(number)):
                for split, record in self._cache.load(key):
                    yield self._decode(number, split, record)

    def record(self, fits: Fits, unfinished: Collection[int] = ()) -> None:
        """Save the fits, at once or with the next few, except those of the `unfinished` candidates.

        Failures are not kept: their cause, such as a lack of memory, may have gone by the next run.
        """
        if self._cache is None or fits.predictions is None:
            return
        now = monotonic()
        size = sum(values[0].nbytes for values in fits.arrays.values())
        fast = fits.candidates[0] in self._fast
        if size > MOST_BYTES or (fast and now - self._started < SLOW_SECONDS):
            return
        if fast:
            self._unsaved.append((self._mark(fits.candidates[0]), 0, b""))
        for place, number in enumerate(fits.candidates):
            if number not in unfinished and (key := self._key(number)):
                self._unsaved.append((key, fits.split, _encode(fits, place)))
                if size * len(self._unsaved) > MOST_BYTES:
                    self.close()
        # Slow fits that end together don't wait for the next: Ctrl-C never closes a run on another thread.
        self._recorded += 1
        are_slow = (now - self._started) / self._recorded >= SAVE_SECONDS
        if are_slow or now - self._saved >= SAVE_SECONDS:
            self.close()

    def close(self) -> None:
        """Save whatever is waiting."""
        records, self._unsaved = self._unsaved, []
        if self._cache is not None and records:
            self._cache.save(records)
        self._saved = monotonic()

    @cached_property
    def _rows(self) -> str | None:
        """A digest of all that the candidates share: the rows, the folds and the libraries' versions."""
        work, folds = self._work, self._work.folds
        training = sha256()
        if not folds.complementary:
            for train, _ in folds:
                training.update(sha256(np.ascontiguousarray(train, dtype=np.int64).data).digest())
        return self._fingerprints.of(
            [
                (work.X, work.y, work.classes, work.weights, work.roles, work.config),
                (work.proba, work.decision),
                (folds.layout.rows, folds.layout.offsets, training.digest()),
                (sys.version_info[:2], np.__version__, scipy.__version__, sklearn.__version__),
                Checkpoints,  # which stands for foldwise's own source
            ]
        )

    def _mark(self, number: int) -> str:
        """The key of an empty record which says that a fast engine was slow on such a job."""
        folds = self._work.folds
        return f"slow {self._plans[number].final.kind.__name__} {folds.n_rows} {folds.n_splits}"

    def _key(self, number: int) -> str | None:
        """A candidate's key in the cache; None if it holds something whose changes couldn't be noticed."""
        if number not in self._keys:
            plan = self._plans[number]
            # The same candidate gets the same key whether a setting comes from the grid or the template.
            state = {**getattr(plan.final.template, "__dict__", {}), **plan.final.settings, **plan.own}
            steps = [(step.path, step.template) for step in plan.preprocessing]
            model = (
                steps,
                plan.final.path,
                plan.final.kind,
                state,
                plan.columns_key,
                plan.seed,
                number in self._fast,
            )
            self._keys[number] = self._rows and self._fingerprints.of((self._rows, model))
        return self._keys[number]

    def _decode(self, number: int, split: int, record: bytes) -> Fits:
        header, _, body = record.partition(b"\n")
        about = json.loads(header)
        layout, n_classes = self._work.folds.layout, self._work.n_classes
        entries = len(layout.rows if split == ALL_SPLITS else self._work.folds.validation(split))
        arrays: dict[str, Any] = {
            "predicted": np.frombuffer(body, "<i8" if n_classes else "<f8", entries)[None]
        }
        scores = np.frombuffer(body, "<f8")[entries:].reshape(len(about["scores"]), 1, entries, n_classes)
        arrays.update(zip(about["scores"], scores, strict=True))
        return Fits(
            candidates=[number],
            split=split,
            predictions=Predictions(layout=Layout.of([np.arange(entries)]), **arrays),
            engine=about["engine"],
            declined=about["declined"],
            warnings=[(category, message) for category, message in about["warnings"]],
        )


def _encode(fits: Fits, line: int) -> bytes:
    """A line of JSON, then the predictions and any class scores as little-endian 8-byte numbers."""
    scores = [name for name in fits.arrays if name != "predicted"]
    about = {"engine": fits.engine, "declined": fits.declined, "warnings": fits.warnings, "scores": scores}
    arrays = [values[line].astype(f"<{values.dtype.kind}8").tobytes() for values in fits.arrays.values()]
    return b"".join([json.dumps(about).encode(), b"\n", *arrays])
