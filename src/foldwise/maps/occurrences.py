"""Which rows of a table of species records are presences."""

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
_SPECIES_NAMES = {"species", "spid", "sp", "taxon", "scientificname", "speciesname"}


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
    is_zero, notes = np.zeros(len(table), dtype=bool), []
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


def on_species(table: Table) -> list[Note]:
    """A note if the records seem to be of several species."""
    columns = [table.column(name, expect="text") for name in _named(table, _SPECIES_NAMES)]
    if not columns or len((column := min(columns, key=lambda column: len(column.levels))).levels) < 2:
        return []
    return [Note("several-species", name=column.name, count=len(column.levels))]


def _named(table: Table, names: set[str]) -> list[str]:
    return [name for name in table.names if _plain(name) in names and name not in table.added]


def _plain(text: str) -> str:
    return "".join(words(text))
