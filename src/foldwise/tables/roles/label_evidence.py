"""What the training rows show about whole numbers that may be labels or a quantity."""

from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Floats
from foldwise.core.data import Data

_CLEAR = 2.6  # standard errors, which chance passes about once in a hundred


@dataclass(frozen=True)
class LabelEvidence:
    in_runs: bool  # rows with the same number lie together
    differ: bool  # the target differs between numbers
    ordered: bool  # it follows their order, in a trend or a curve
    serial: bool  # the numbers look like serial ids: given out class by class, or down the table

    @classmethod
    def of(cls, values: Floats, data: Data) -> "LabelEvidence":
        present = ~np.isnan(values)
        y = data.y[present]
        _, codes, counts = np.unique(values[present], return_inverse=True, return_counts=True)
        rows = len(codes)
        levels = len(counts)
        in_runs = bool(np.count_nonzero(np.diff(codes) == 0) > max(rows - levels, rows / 4) / 2)
        differ = ordered = jagged = False
        for score in _scores(y, bool(data.classes)):
            means = np.bincount(codes, score) / counts
            if not np.ptp(means):
                continue
            between = counts @ (means - score.mean()) ** 2 / (levels - 1)
            within = ((score - means[codes]) ** 2).sum() / max(1, rows - levels)
            spread = np.sqrt(2 / (levels - 1) + 2 / max(1, rows - levels))
            differ |= bool(between > within * np.exp(_CLEAR * spread))
            # Each number counts once, or a label's own effect would pass for a trend.
            means -= means.mean()
            trend = abs(np.corrcoef(np.arange(levels), means)[0, 1])
            smoothness = 1 - (np.diff(means) ** 2).sum() / (2 * means @ means)  # von Neumann's ratio
            errors = trend * np.sqrt(levels - 1), smoothness * np.sqrt((levels**2 - 1) / (levels - 2))
            ordered |= bool(max(errors) > _CLEAR)
            steps = (np.diff(means) ** 2 / (1 / counts[1:] + 1 / counts[:-1])).mean()
            jagged |= bool(smoothness < 0.8 and steps > within * np.exp(1.25 * _CLEAR * spread))
        moves = np.diff(codes)
        rising = np.count_nonzero(moves > 0) >= 0.9 * np.count_nonzero(moves)
        changes = np.count_nonzero(np.diff(y[np.lexsort((y, codes))]))
        return cls(
            in_runs, differ, ordered, serial=bool(0 < changes < len(data.classes) or (rising and jagged))
        )


def _scores(y: Floats, classes: bool) -> list[Floats]:
    """Whether a row has each of the commonest classes, or the rank of its amount."""
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if classes:
        return [(codes == code).astype(np.float64) for code in np.argsort(-counts)[:5]]
    return [(np.cumsum(counts) - counts / 2)[codes]]
