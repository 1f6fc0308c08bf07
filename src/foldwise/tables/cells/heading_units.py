"""The unit that a column's heading gives, where its cells have another."""

import re
import unicodedata

from foldwise.tables.cells.numbers import UNITS

_SYMBOLS = {
    r"^kilo": "k",
    r"^centi": "c",
    r"^milli": "m",
    r"met(er|re)s?$": "m",
    r"grams?$": "g",
    r"lit(er|re)s?$": "l",
    r"^u(?=[gml]$)": "μ",
    r"^inch(es)?$": "in",
    r"^feet$": "ft",
    r"^lbs$": "lb",
    r"^deg(rees?)?\.? ?": "°",
    r"[23?]$": "2",  # a cell's superscript is read as ?, so powers can't be told apart
}
_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]\s*$")
_SUFFIX = re.compile(r"[^\W\d_][ _.,]+([kcmµμ]?[mgl])$", re.I)  # not the height in wind_10_m


def contradicted(unit: str | None, name: str, label: str | None) -> str | None:
    """The unit in the `label` below a column's name, or else in the name, unless it is the cells' `unit`."""
    if unit is None:
        return None
    bracketed = _BRACKETED.search(name)
    suffix = _SUFFIX.search(name)
    own = _symbol(unit)
    in_name = None
    if bracketed and bracketed[1] != "min":  # more often the minimum
        in_name = bracketed[1]
    elif suffix and own[-1] == suffix[1][-1].lower():  # the m of cover_m may be "mean"
        in_name = suffix[1]
    for stated in filter(None, (label, in_name)):
        symbol = _symbol(stated)
        if re.fullmatch(UNITS, symbol, re.I):
            degrees = "°" in (symbol, own) and symbol[0] == own[0]
            return None if symbol == own or degrees else stated
    return None


def _symbol(unit: str) -> str:
    """One spelling for each unit, without what it is per."""
    unit = unicodedata.normalize("NFKC", unit).lower().partition("/")[0].strip()
    for spelling, symbol in _SYMBOLS.items():
        unit = re.sub(spelling, symbol, unit)
    return unit
