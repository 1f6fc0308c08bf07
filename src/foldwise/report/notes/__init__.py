"""The words of every Note. Each module has those of one stage of a run, by their codes."""

from collections.abc import Callable, Iterable

from foldwise.core.notes import Note
from foldwise.report.notes import (
    areas,
    models,
    predicting,
    rasters,
    reading,
    roles,
    sealing,
    series,
    splitting,
)

_WORDING: dict[str, Callable[..., str]] = {
    code: wording
    for stage in (reading, roles, rasters, sealing, splitting, models, predicting, areas, series)
    for code, wording in stage.WORDING.items()
}


def worded(note: Note) -> str:
    """A note in words. An argument that is itself a note is worded first."""
    arguments = {
        name: worded(value) if isinstance(value, Note) else value for name, value in note.arguments.items()
    }
    return _WORDING[note.code](**arguments)


def sentences(notes: Iterable[Note]) -> list[str]:
    """The notes in words, each said once."""
    return list(dict.fromkeys(map(worded, notes)))
