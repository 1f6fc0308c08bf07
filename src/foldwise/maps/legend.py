"""The names and colours of a map's classes, in the sidecar files that GDAL and QGIS read."""

from collections.abc import Mapping
from dataclasses import dataclass
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from foldwise.core.colours import class_colours
from foldwise.maps.layers import MAP_TAG

STYLE_MARK = f"<!-- {MAP_TAG} -->".encode()  # a style that QGIS has saved lacks it, and is the user's
_MOST_ENTRIES = 2**16  # of a GDAL colour table


@dataclass(frozen=True)
class Legend:
    """The classes in one band of a map."""

    band: int  # from 1
    names: Mapping[float, str]  # by value, in the order of the classes

    @property
    def colours(self) -> dict[float, str]:
        return dict(zip(self.names, class_colours(len(self.names)), strict=True))

    @property
    def palette(self) -> dict[int, tuple[int, ...]]:
        """Red, green, blue and alpha by value. It is empty unless the values can index a colour table."""
        if not self.fits(_MOST_ENTRIES):
            return {}
        return {int(value): (*bytes.fromhex(colour[1:]), 255) for value, colour in self.colours.items()}

    def fits(self, count: int) -> bool:
        """Whether every value is a whole number from 0 to below `count`."""
        return all(float(value).is_integer() and 0 <= value < count for value in self.names)

    def add_to(self, auxiliary: Element) -> None:
        """Put the classes into the root of a GDAL .aux.xml file."""
        band = auxiliary.find(f"PAMRasterBand[@band='{self.band}']")
        if band is None:
            band = SubElement(auxiliary, "PAMRasterBand", band=str(self.band))
        if not (palette := self.palette):
            band.append(self._attribute_table())
            return
        SubElement(band, "ColorInterp").text = "Palette"
        names = SubElement(band, "CategoryNames")
        colours = SubElement(band, "ColorTable")
        for value in range(max(palette) + 1):
            SubElement(names, "Category").text = _printable(self.names.get(value, ""))
            parts = enumerate(palette.get(value, (0, 0, 0, 0)), 1)
            SubElement(colours, "Entry", {f"c{at}": str(part) for at, part in parts})

    def _attribute_table(self) -> Element:
        table = Element("GDALRasterAttributeTable", tableType="thematic")
        # Each column's name, with GDAL's codes for its type and its usage.
        columns = [("value", 1, 5), ("class", 2, 2), ("red", 0, 6), ("green", 0, 7), ("blue", 0, 8)]
        for at, column in enumerate(columns):
            definition = SubElement(table, "FieldDefn", index=str(at))
            for tag, text in zip(("Name", "Type", "Usage"), column, strict=True):
                SubElement(definition, tag).text = str(text)
        for at, (value, colour) in enumerate(self.colours.items()):
            row = SubElement(table, "Row", index=str(at))
            for cell in (value, _printable(self.names[value]), *bytes.fromhex(colour[1:])):
                SubElement(row, "F").text = str(cell)
        return table

    def qgis_style(self) -> bytes:
        """A .qml file. Without one, QGIS shows the first three bands as red, green and blue."""
        style = Element("qgis", version="3.0.0")
        renderer = SubElement(
            SubElement(style, "pipe"), "rasterrenderer", type="paletted", band=str(self.band), opacity="1"
        )
        entries = SubElement(renderer, "colorPalette")
        for value, colour in self.colours.items():
            label = _printable(self.names[value])
            SubElement(entries, "paletteEntry", value=f"{value:.15g}", color=colour, alpha="255", label=label)
        return STYLE_MARK + bytes(ElementTree.tostring(style, encoding="utf-8"))


def _printable(name: str) -> str:
    """The name with spaces for its control characters, which XML can't hold."""
    return "".join(character if character.isprintable() else " " for character in name)
