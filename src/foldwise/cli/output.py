"""What the commands print, and where they may write."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path

from rich.console import Console

from foldwise.core.errors import InputError
from foldwise.core.shell import quoted
from foldwise.report.text import plain
from foldwise.results.result import Result
from foldwise.store.folder import REPORT, UNTESTED_REPORT, is_study_file
from foldwise.store.record import StudyRecord
from foldwise.tables import check_output


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a fault in foldwise


def show(
    result: Result, record: StudyRecord, style: Callable[[Result, Console, Sequence[str]], None] | None
) -> None:
    """In one of the terminal's styles, or else as JSON."""
    if style is None:
        print(json.dumps(result, allow_nan=False))
    else:
        style(result, _Console(highlight=False, markup=False, emoji=False), _next_steps(result, record))


def say(*lines: str | None) -> None:
    for line in filter(None, lines):
        print(plain(line))


def check_writable(
    path: Path, record: StudyRecord, *inputs: Path | None, allowing: Sequence[str] = ()
) -> None:
    """Refuse, before any work, to write over a study's own files or the tables that it was made from."""
    target = path.expanduser().resolve()
    if is_study_file(target):
        raise InputError(f"{str(path)!r} is one of a study's own files; write to another.")
    names = [name for each in (record.selection, record.untested) if each for name in each.sources]
    given = target in [each.expanduser().resolve() for each in inputs if each]
    if target.exists() and (given or target.name.casefold() in map(str.casefold, names)):
        raise InputError(
            f"{str(path)!r} has the name of a table that the study was made from; write to another file."
        )
    if target.suffix.lower() not in allowing:
        check_output(path)


def untested_note(record: StudyRecord) -> str | None:
    if record.untested is None:
        return None
    return (
        f"This is the tested selection. The later one, {record.untested.result['selected']['name']}, takes "
        "its place once you test it, or select it with --replace."
    )


def _next_steps(result: Result, record: StudyRecord) -> list[str]:
    assert record.folder is not None
    path: Path = record.folder.path
    folder = quoted(f"./{path}" if str(path).startswith("-") else str(path))
    if record.untested is not None:
        return [f"open {quoted(str(path / UNTESTED_REPORT))} in a browser"]
    test = [f"foldwise test {folder}"] if result["rows"]["test"] and record.is_sealed else []
    new = "RASTERS -o map.tif" if result.get("rasters") else "NEW.csv -o predictions.csv"
    predict = f"foldwise predict {folder} {new}"
    return [*test, predict, f"open {quoted(str(path / REPORT))} in a browser"]
