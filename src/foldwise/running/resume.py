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

from foldwise.fingerprint import Fingerprints
from foldwise.models.fitting import Answer
from foldwise.running.pieces import ALL_SPLITS, Piece, lines
from foldwise.running.plans import Plan
from foldwise.running.table import Table
from foldwise.running.work import Cache

SAVE_SECONDS = 0.2  # quick fits are saved together; this much work is the most that a kill can lose
SLOW_SECONDS = 2.0  # until a run has taken this long, a fast engine's results are not worth saving
MOST_BYTES = 2**28  # of one record


class Journal:
    """One run's dealings with the cache, if there is one."""

    def __init__(self, cache: Cache | None, table: Table, plans: Sequence[Plan], fast: set[int]) -> None:
        self._cache, self._table, self._fast = cache, table, fast
        self._plans = {plan.number: plan for plan in plans}
        self._keys: dict[int, str | None] = {}
        self._fingerprints = Fingerprints()
        self._unsaved: list[tuple[str, int, bytes]] = []
        self._started = self._saved = monotonic()

    def recall(self, numbers: Sequence[int]) -> Iterator[Piece]:
        if self._cache is None:
            return
        # Hashing a table takes about as long as a fast engine, so first ask whether one was ever slow on it.
        marks = {self._mark(number) for number in self._fast.intersection(numbers)}
        marked = {mark for mark in marks if list(self._cache.load(mark))}
        for number in numbers:
            if (number not in self._fast or self._mark(number) in marked) and (key := self._key(number)):
                for split, record in self._cache.load(key):
                    yield self._decode(number, split, record)

    def record(self, piece: Piece, unfinished: Collection[int] = ()) -> None:
        """Failures are not kept: their cause, such as a lack of memory, may have gone by the next run."""
        if self._cache is None or piece.answer is None:
            return
        now = monotonic()
        size = sum(values[0].nbytes for values in piece.answer if values is not None)
        fast = piece.candidates[0] in self._fast
        if size > MOST_BYTES or (fast and now - self._started < SLOW_SECONDS):
            return
        if fast:
            self._unsaved.append((self._mark(piece.candidates[0]), 0, b""))
        for place, number in enumerate(piece.candidates):
            if number not in unfinished and (key := self._key(number)):
                self._unsaved.append((key, piece.split, _encode(piece, lines(piece.answer, place))))
                if size * len(self._unsaved) > MOST_BYTES:
                    self.close()
        if now - self._saved >= SAVE_SECONDS:
            self.close()

    def close(self) -> None:
        """Save whatever is waiting."""
        records, self._unsaved = self._unsaved, []
        if self._cache is not None and records:
            self._cache.save(records)
        self._saved = monotonic()

    @cached_property
    def _rows(self) -> str | None:
        table, folds, training = self._table, self._table.folds, sha256()
        if not folds.complementary:
            for train, _ in folds:
                training.update(sha256(np.ascontiguousarray(train, dtype=np.int64).data).digest())
        return self._fingerprints.of(
            [
                (table.X, table.y, table.classes, table.weights, table.seed, table.config),
                (table.proba, table.decision),
                (folds.layout.rows, folds.layout.offsets, training.digest()),
                (sys.version_info[:2], np.__version__, scipy.__version__, sklearn.__version__),
                Journal,  # which stands for foldwise's own source
            ]
        )

    def _mark(self, number: int) -> str:
        folds = self._table.folds
        return f"slow {self._plans[number].final.kind.__name__} {folds.n_rows} {folds.n_splits}"

    def _key(self, number: int) -> str | None:
        """None for a candidate that holds something whose changes couldn't be noticed."""
        if number not in self._keys:
            plan = self._plans[number]
            # The same candidate gets the same key whether a setting comes from the grid or the template.
            state = {**getattr(plan.final.template, "__dict__", {}), **plan.final.settings, **plan.own}
            steps = [(step.path, step.template) for step in plan.prefix]
            model = (steps, plan.final.path, plan.final.kind, state, plan.columns_key, number in self._fast)
            self._keys[number] = self._rows and self._fingerprints.of((self._rows, model))
        return self._keys[number]

    def _decode(self, number: int, split: int, record: bytes) -> Piece:
        header, _, body = record.partition(b"\n")
        about, layout, n_classes = json.loads(header), self._table.folds.layout, self._table.n_classes
        entries = len(layout.rows if split == ALL_SPLITS else self._table.folds.validation(split))
        arrays: dict[str, Any] = {
            "predicted": np.frombuffer(body, "<i8" if n_classes else "<f8", entries)[None]
        }
        scores = np.frombuffer(body, "<f8")[entries:].reshape(len(about["scores"]), 1, entries, n_classes)
        arrays.update(zip(about["scores"], scores, strict=True))
        return Piece(
            candidates=[number],
            split=split,
            answer=Answer(**arrays),
            engine=about["engine"],
            declined=about["declined"],
            warnings=[(category, message) for category, message in about["warnings"]],
        )


def _encode(piece: Piece, answer: Answer) -> bytes:
    """A line of JSON, then the predictions and any class scores as little-endian 8-byte numbers."""
    scores = [name for name in ("proba", "decision") if getattr(answer, name) is not None]
    about = {"engine": piece.engine, "declined": piece.declined, "warnings": piece.warnings, "scores": scores}
    arrays = [each.astype(f"<{each.dtype.kind}8").tobytes() for each in answer if each is not None]
    return b"".join([json.dumps(about).encode(), b"\n", *arrays])
