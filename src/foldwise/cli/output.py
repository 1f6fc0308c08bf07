"""What the commands print, and where they may write."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console

from foldwise.core.errors import InputError, StorageWarning
from foldwise.core.printable import plain
from foldwise.core.shell import quoted
from foldwise.report.tables import TextTable
from foldwise.results.result import Result
from foldwise.store.folder import REPORT, UNTESTED_REPORT, is_study_file
from foldwise.store.record import StudyStatus
from foldwise.tables import check_output


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a fault in foldwise


def show(
    result: Result, status: StudyStatus, style: Callable[[Result, Console, Sequence[str]], None] | None
) -> None:
    """Print a result in one of the terminal's styles, or else as JSON."""
    if style is None:
        show_json(result)
    else:
        style(result, _Console(highlight=False, markup=False, emoji=False), _next_steps(result, status))


def show_table(table: TextTable) -> None:
    from foldwise.report import terminal

    terminal.show_table(table, _Console(highlight=False, markup=False, emoji=False))


def show_json(values: Mapping[str, Any]) -> None:
    print(json.dumps(values, allow_nan=False))


def say(*lines: str | None) -> None:
    for line in filter(None, lines):
        print(plain(line))


@contextmanager
def printing_storage_warnings() -> Iterator[None]:
    """Show them as plain sentences, without the line of source that Python adds."""
    show_others = warnings.showwarning

    def show_warning(message: Warning | str, category: type[Warning], *where: Any, **options: Any) -> None:
        if category is StorageWarning:
            print(plain(message), file=sys.stderr)
        else:
            show_others(message, category, *where, **options)

    with warnings.catch_warnings(action="always", category=StorageWarning):
        warnings.showwarning = show_warning
        yield


def check_writable(
    path: Path, status: StudyStatus, *inputs: Path | None, allowing: Sequence[str] = ()
) -> None:
    """Refuse, before any work, to write over a study's own files or the tables that it was made from."""
    target = path.expanduser().resolve()
    if is_study_file(target):
        raise InputError(f"{str(path)!r} is one of a study's own files; write to another.")
    given = target in [file.expanduser().resolve() for file in inputs if file]
    if target.exists() and (given or target.name.casefold() in map(str.casefold, status.sources)):
        raise InputError(
            f"{str(path)!r} has the name of a table that the study was made from; write to another file."
        )
    if target.suffix.lower() not in allowing:
        check_output(path)


def untested_note(status: StudyStatus) -> str | None:
    if status.untested is None:
        return None
    return (
        f"This is the tested selection. The later one, {status.untested}, takes "
        "its place once you test it, or select it with --replace."
    )


def _next_steps(result: Result, status: StudyStatus) -> list[str]:
    path = status.path
    assert path is not None
    folder = quoted(f"./{path}" if str(path).startswith("-") else str(path))
    if status.untested is not None:
        return [f"open {quoted(str(path / UNTESTED_REPORT))} in a browser"]
    test = [f"foldwise test {folder}"] if result["rows"]["test"] and status.is_sealed else []
    new = "RASTERS -o map.tif" if result["rasters"] else "NEW.csv -o predictions.csv"
    predict = f"foldwise predict {folder} {new}"
    if "forecast" in result and not result["forecast"]["known_ahead"]:
        predict = f"foldwise forecast {folder} -o forecasts.csv"
    return [*test, predict, f"open {quoted(str(path / REPORT))} in a browser"]
