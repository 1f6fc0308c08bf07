"""How studies in format 1 knew their rows and their tested models. Only the table itself can migrate that."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from hashlib import sha256
from math import isclose
from zlib import crc32

import numpy as np

from foldwise.core.arrays import Bools, Ints
from foldwise.core.data import Data
from foldwise.store.row_hashes import RowKeys, is_sorted_into_runs, scrambled, value_bits

# Between them they read every prediction, and none depends on which class is positive.
_TELLING_METRICS = ("error", "mcc", "auc", "brier", "log_loss", "mse", "mae", "mbe")


def same_scores(recorded: Mapping[str, float | None], scores: Mapping[str, float | None]) -> bool:
    """Whether two tests gave the same scores.

    Format 1 gave some different models one key, on any test rows, so only their scores show a match.
    """
    pairs = [(recorded.get(name), scores.get(name)) for name in _TELLING_METRICS]
    return all(a == b if a is None or b is None else isclose(a, b, abs_tol=1e-12) for a, b in pairs)


def test_table_digest(test: Data) -> str:
    return _unordered(dict(_columns(test.keep(())))["target"])


@dataclass(frozen=True, eq=False)
class Digests:
    # Per column, for each version of it seen: digests of its non-test rows in order, and of all its values.
    columns: Mapping[str, Mapping[str, str]]
    targets: RowKeys | None  # with ids: per row, a hash of its target
    contents: RowKeys | None  # and of all its values

    def why_unmatched(self, data: Data, test: Bools, was: Ints | None) -> str | None:
        if was is not None:
            return "are in another order" if self._renumbered(data, test, was) else None
        same = set()
        changed = False
        moved = False
        for name, bits in _columns(data):
            if sha256(bits[~test].data).hexdigest()[:16] in self.columns.get(name, ()):
                same.add(name)
            elif name in self.columns:
                changed = True
                moved = moved or _unordered(bits) in self.columns[name].values()
        keys = _row_keys(data, same)
        if not np.isin(keys[test], keys[~test]).any():
            return None
        if moved:
            return "are in another order"
        unsure = "target" not in same or ((changed or same == {"target"}) and is_sorted_into_runs(keys))
        return "have too little in common with what they were" if unsure else None

    def _renumbered(self, data: Data, test: Bools, was: Ints) -> bool:
        assert self.targets is not None and self.contents is not None
        targets = _row_keys(data, {"target"})
        trained = (was >= 0) & ~test[was]
        only_test = np.setdiff1d(self.contents[test], self.contents[~test])
        swapped = (targets != self.targets[was]) & np.isin(targets, self.targets)
        leaked = np.isin(_row_keys(data, None)[(was < 0) | trained], only_test).any()
        return bool(leaked or swapped[trained].sum() > trained.sum() / 5)


def _row_keys(data: Data, among: Collection[str] | None) -> RowKeys:
    keys = np.zeros(len(data), dtype=np.uint64)
    for name, bits in _columns(data):
        if among is None or name in among:
            keys += scrambled(bits ^ np.uint64(crc32(name.encode())))
    return keys


def _unordered(bits: RowKeys) -> str:
    return f"{int(scrambled(bits).sum()):016x}"


def _columns(data: Data) -> Iterator[tuple[str, RowKeys]]:
    yield "target", value_bits(data.y, data.classes or None)
    for position, name in enumerate(data.features):
        yield f"predictor:{name.casefold()}", value_bits(data.X[:, position], data.levels.get(name))
