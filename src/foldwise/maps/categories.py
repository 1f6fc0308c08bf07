"""What a raster says of its categories: their names, or a palette that is no ramp."""

from contextlib import suppress
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

# GDAL's codes for the type and the usage of an attribute table's column.
_TEXT = "2"
_NAME, _LOWEST, _VALUE = "2", "3", "5"
_RAMP_STEP = 16  # of 255, in red, green or blue: neighbours on a colour ramp usually differ by less


def category_names(band: Element, path: Path) -> dict[float, str]:
    """The name of each value that has one. `band` is from `described_bands`, and `path` is its file."""
    names = _listed(band) or _from_attribute_table(band) or _from_cf_flags(band) or _from_arcgis_table(path)
    return {value: name.strip() for value, name in names.items()}


def has_class_colours(band: Element) -> bool:
    """Whether the band has a colour table that sets its values apart, as one for percentages doesn't."""
    entries = [
        [int(entry.get(f"c{at}", 0)) for at in (1, 2, 3)] for entry in band.iterfind("ColorTable/Entry")
    ]
    if not entries:
        return False
    colours, positions, counts = np.unique(entries, axis=0, return_inverse=True, return_counts=True)
    if counts.max() > 1:  # the commonest colour fills the unused entries
        positions = positions[positions != counts.argmax()]
    steps = np.abs(np.diff(colours[positions.ravel()], axis=0)).max(axis=1)
    return not len(steps) or bool(np.median(steps) > _RAMP_STEP)


def _listed(band: Element) -> dict[float, str]:
    names = (category.text or "" for category in band.iterfind("CategoryNames/Category"))
    return {value: name for value, name in enumerate(names) if name.strip()}


def _from_attribute_table(band: Element) -> dict[float, str]:
    table = band.find("GDALRasterAttributeTable")
    if table is None or table.get("tableType") == "athematic":
        return {}
    fields = table.findall("FieldDefn")
    usages = [field.findtext("Usage") for field in fields]
    texts = [at for at, field in enumerate(fields) if field.findtext("Type") == _TEXT]
    if not texts or _LOWEST in usages:  # rows that are ranges of a number
        return {}
    name = next((at for at in texts if usages[at] == _NAME), texts[0])
    values = [
        at
        for at, field in enumerate(fields)
        if usages[at] == _VALUE or field.findtext("Name", "").lower() in ("value", "id")
    ]
    names = {}
    for position, row in enumerate(table.iterfind("Row")):
        cells = [cell.text or "" for cell in row]
        binned = float(table.get("Row0Min", 0)) + position * float(table.get("BinSize", 1))
        with suppress(ValueError):
            if cells[name].strip():
                names[float(cells[values[0]]) if values else binned] = cells[name]
    return names


def _from_cf_flags(band: Element) -> dict[float, str]:
    values, meanings = (
        band.findtext(f"Metadata/MDI[@key='flag_{part}']", "") for part in ("values", "meanings")
    )
    with suppress(ValueError):
        return dict(
            zip(map(float, values.strip("{}").replace(",", " ").split()), meanings.split(), strict=True)
        )
    return {}


def _from_arcgis_table(path: Path) -> dict[float, str]:
    """The names in an ArcGIS .vat.dbf sidecar, which GDAL reads itself only from version 3.11."""
    if not (sidecar := path.with_name(f"{path.name}.vat.dbf")).is_file():
        return {}
    import pyogrio

    with suppress(pyogrio.errors.DataSourceError, StopIteration):
        about, _, _, columns = pyogrio.raw.read(sidecar.absolute(), read_geometry=False)
        values = next(
            column for name, column in zip(about["fields"], columns, strict=True) if name.lower() == "value"
        )
        names = next(column for column in columns if column.dtype == object)
        return {float(value): name for value, name in zip(values, names, strict=True) if name}
    return {}
