"""The rows of a table of areas."""

from collections.abc import Iterator, Sequence

from foldwise.analyses.areas.change import ZoneChange
from foldwise.analyses.areas.estimates import ZoneEstimate
from foldwise.analyses.areas.mapped import MappedZone
from foldwise.core.data import Data, Label
from foldwise.results.areas import AreaLine, AreaUnit

PER_KM2: dict[AreaUnit, float] = {"km2": 1, "ha": 100, "m2": 1e6}


def number_line(zone: MappedZone | None, estimate: ZoneEstimate | None, per: AreaUnit) -> AreaLine:
    """A zone's line for a numeric target. Without an estimate, the total is the mapped one."""
    km2, mapped = (0.0, None) if zone is None else (zone.km2, zone.values[0])
    value, low, high = _figures(estimate, 0, 1)
    total, total_low, total_high = _figures(estimate, 0, km2 * PER_KM2[per])
    if total is None and mapped is not None:
        total = mapped * km2 * PER_KM2[per]
    line: AreaLine = {
        "class": None,
        "km2": km2,
        "mapped": mapped,
        "estimate": value,
        "low": low,
        "high": high,
    }
    return line | {"total": total, "total_low": total_low, "total_high": total_high}


def class_lines(
    zone: MappedZone | None, estimate: ZoneEstimate | None, training: Data, classes: Sequence[Label]
) -> Iterator[AreaLine]:
    """A zone's line for each of `classes`: the model's, then any that only reference points have."""
    for at in _listed(training, classes):
        km2 = 0.0 if zone is None or at >= len(zone.shares) else zone.shares[at] * zone.km2
        value, low, high = _figures(estimate, at, zone.km2 if zone else 0)
        yield {"class": classes[at], "km2": km2, "estimate": value, "low": low, "high": high}


def change_lines(change: ZoneChange, training: Data, per: AreaUnit) -> Iterator[AreaLine]:
    """Each class's area kept, lost and gained; or a number before, after and their difference."""
    outside = change.outside_km2
    if training.classes:
        for at in _listed(training, training.classes):
            for part, name in enumerate(("kept", "lost", "gained")):
                yield {
                    "class": training.classes[at],
                    "change": name,
                    "km2": change.sums[part, at],
                    "outside_km2": None if outside is None else outside[part, at],
                }
        return
    before, after = change.sums[:, 0]
    for name, total in {"before": before, "after": after, "difference": after - before}.items():
        yield {
            "class": None,
            "change": name,
            "km2": change.km2,
            "mapped": total / change.km2 if change.km2 else None,
            "total": total * PER_KM2[per],
            "outside_km2": None if outside is None else outside[0, 0],
        }


def _listed(training: Data, classes: Sequence[Label]) -> Sequence[int]:
    """The positions of the classes that have an area. Background is no kind of place."""
    return range(len(classes)) if training.kind.all_observed else [training.positive]


def _figures(estimate: ZoneEstimate | None, at: int, factor: float) -> list[float | None]:
    if estimate is None:
        return [None] * 3
    return [values[at] * factor for values in (estimate.value, estimate.low, estimate.high)]
