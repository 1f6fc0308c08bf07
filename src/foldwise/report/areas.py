"""A table of areas, as text."""

from typing import Any

from foldwise.core.errors import listing
from foldwise.core.rounding import figure
from foldwise.report.tables import TextTable
from foldwise.results.areas import AreaLine, AreasDict

_MOST_LINES = 60
_UNITS = {"km2": "km²", "ha": "hectare", "m2": "m²"}


def describe(areas: AreasDict) -> list[str]:
    """The lines to print: the table, why any zone has no interval, and the notes."""
    lines = areas["lines"]
    text = _table(areas).as_lines()
    if len(lines) > _MOST_LINES:
        text.append(f"These are the first {_MOST_LINES} of {len(lines):,} lines.")
    if not areas["of_classes"]:
        text.append(
            f"A total is the mean times the area. It means something if {areas['target']!r} is an amount per "
            f"{_UNITS[areas['per']]}; per= (--per) takes km2, ha or m2."
        )
    zones_by_reason: dict[object, dict[object, None]] = {}
    for line in lines:
        if line.get("reason"):
            zones_by_reason.setdefault(line["reason"], {})[line["zone"]] = None
    every_zone = {line["zone"] for line in lines}
    for reason, zones in zones_by_reason.items():
        where = "" if zones.keys() == every_zone else f" for {listing(zones)}"
        text.append(f"There is only the mapped figure{where}, with no interval: {reason}.")
    return text + areas["notes"]


def _table(areas: AreasDict) -> TextTable:
    lines, target = areas["lines"][:_MOST_LINES], areas["target"]
    subject = (
        f"The area of each class of {target!r}, in km²," if areas["of_classes"] else f"The mean of {target!r}"
    )
    heading = f"{subject} on {areas['map']}"
    if areas["change"]:
        heading = f"{subject} from {areas['map']} to {areas['change']}"
    cells = [_cells(line, areas) for line in lines]
    columns = [name for name in cells[0] if any(line[name] for line in cells)]
    return TextTable(
        heading=heading, columns=columns, rows=[[line[name] for name in columns] for line in cells]
    )


def _cells(line: AreaLine, areas: AreasDict) -> dict[str, str]:
    interval = f"{100 * areas['level']:g}% interval"
    values: dict[str, Any] = line
    cells = {"Zone": str(line["zone"]), "Class": str(line["class"]) if areas["of_classes"] else ""}
    cells["Change"] = str(line.get("change", ""))
    if areas["of_classes"]:
        mapped, estimate, bounds = _rounded_alike(
            values["km2"], *map(values.get, ("estimate", "low", "high"))
        )
        cells |= {"Mapped": mapped, "Estimate": estimate, interval: bounds}
    else:
        mapped, estimate, bounds = _rounded_alike(*map(values.get, ("mapped", "estimate", "low", "high")))
        _, total, total_bounds = _rounded_alike(None, *map(values.get, ("total", "total_low", "total_high")))
        cells |= {"km²": figure(values["km2"]), "Mapped": mapped, "Estimate": estimate, interval: bounds}
        cells |= {"Total": total, "Its interval": total_bounds}
    cells["Outside km²"] = "" if values.get("outside_km2") is None else figure(values["outside_km2"])
    return cells | {"Rows": "" if line.get("rows") is None else f"{line['rows']:,}"}


def _rounded_alike(
    mapped: float | None, estimate: float | None, low: float | None, high: float | None
) -> tuple[str, str, str]:
    """The mapped figure, the estimate and its interval; blank for any that there isn't."""
    margin = None if low is None or high is None else (high - low) / 2
    first, second = ("" if value is None else figure(value, margin) for value in (mapped, estimate))
    return first, second, "" if margin is None else f"{figure(low, margin)} to {figure(high, margin)}"
