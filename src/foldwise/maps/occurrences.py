"""Which rows of a table of species records are presences."""

import re

import numpy as np

from foldwise.core.arrays import Bools
from foldwise.core.errors import InputError, listing
from foldwise.core.notes import Note
from foldwise.tables import Roles, Table
from foldwise.tables.names import find, words
from foldwise.tables.options import option

TARGET = "presence"
_STATUS = "occurrencestatus"  # Darwin Core's, which may be left blank for a presence
_PRESENCE_NAMES = {"presence", "present", "occ", "occurrence", _STATUS, "pa", "pb", "detected"}
_ABSENCES = {"0", "false", "no", "absent", "absence", "background", "notdetected"}
_COUNT_NAMES = {
    *("count", "counts", "abundance", "quantity", "individuals", "howmany"),
    *("individualcount", "organismquantity", "observationcount", "numberofindividuals", "nindividuals"),
}
_SCIENTIFIC_NAME = "scientificname"
_SPECIES_NAMES = {
    *("species", "sp", "spp", "spid", "speciesname", "speciescode", "speciesid"),
    *("taxon", "taxonname", "commonname", _SCIENTIFIC_NAME),
}
_BINOMIAL = re.compile(r"[A-Z][a-z]+ [a-z-]{3,}")


def check_only_presences(table: Table, roles: Roles) -> None:
    """Refuse a table whose target, or else a column named like one, says that some rows are absences."""
    stated = find(roles.target, table.names) if roles.target else None
    for name in [stated] if stated else _named(table, _PRESENCE_NAMES):
        column = table.column(name, expect="text")
        labels = list(column.levels)
        if column.absent.any() and _plain(name) != _STATUS:  # among ticks, a blank may be an absence
            labels.append("blanks")
        is_mixed = len(labels) == 2 or (len(labels) > 2 and (stated or _plain(name) in (TARGET, _STATUS)))
        if is_mixed or _ABSENCES.intersection(map(_plain, labels)):
            raise InputError(
                f"Background is drawn for a table of presences, but {name!r} holds {listing(labels)}; "
                f"keep only the presences, or leave out {option('draw_background')} and set "
                f"{option('target', name)}."
            )


def counted_as_zero(table: Table) -> tuple[Bools, list[Note]]:
    """The records whose count of individuals is 0, which are no presences. A blank count is one."""
    is_zero = np.zeros(len(table), dtype=bool)
    notes = []
    for name in _named(table, _COUNT_NAMES):
        column = table.column(name, expect="text")  # eBird has X for an uncounted presence
        zeros = [code for code, label in enumerate(column.levels) if "0" in label and not label.strip("0.,")]
        if count := int((rows := np.isin(column.values, zeros) & ~is_zero).sum()):
            is_zero |= rows
            notes.append(Note("dropped-zero-counts", count=count, name=name))
        if is_zero.all():
            raise InputError(
                f"Every record has a count of 0 in {name!r}, so none is a presence; if 0 means that nobody "
                "counted, empty those cells."
            )
    return is_zero, notes


def check_one_species(table: Table, roles: Roles) -> None:
    """Ask about records of several species, unless their column is dropped or is the groups."""
    species = {name: _species_in(table, name) for name in _named(table, _SPECIES_NAMES)}
    species = {name: labels for name, labels in species.items() if labels}
    if not species or species.keys() & {*roles.drop, roles.groups, *roles.group_columns}:
        return
    name = min(species, key=lambda name: len(species[name]))  # another column may have synonyms
    if len(species[name]) > 1:
        raise InputError(
            f"The records are of {len(species[name]):,} species in {name!r} ({listing(species[name])}), "
            f"and a map is of one; keep only its rows or, to map them as one, set {option('drop', name)}."
        )


def _species_in(table: Table, name: str) -> list[str]:
    """A column's species. A subspecies or an authority after a scientific name makes no other."""
    labels = table.column(name, expect="text").levels
    if _plain(name) == _SCIENTIFIC_NAME:
        return sorted({match[0] if (match := _BINOMIAL.match(label)) else label for label in labels})
    return list(labels)


def _named(table: Table, names: set[str]) -> list[str]:
    return [name for name in table.names if _plain(name) in names and name not in table.added]


def _plain(text: str) -> str:
    return "".join(words(text))
