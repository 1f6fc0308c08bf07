"""The words of every Note. Each module has those of one stage of a run, by their codes."""

from collections.abc import Iterable

from foldwise.core.notes import Note
from foldwise.report.notes import sealing

_WORDING = {**sealing.WORDING}


def worded(note: Note | str) -> str:
    return note if isinstance(note, str) else _WORDING[note.code](**note.arguments)


def sentences(notes: Iterable[Note | str]) -> list[str]:
    """The notes in words, each said once."""
    return list(dict.fromkeys(map(worded, notes)))
