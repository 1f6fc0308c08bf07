"""What each command does: a few calls to the workflow, then its output."""

import csv
import json as json_format
import re
import shlex
from pathlib import Path
from typing import Any, Literal, cast

from rich.console import Console

from foldwise.cli.options import Columns, Reading, Splitting
from foldwise.cli.progress import progress_display
from foldwise.errors import InputError, SealError, counted
from foldwise.report import terminal
from foldwise.report.text import plain, seal_warning
from foldwise.result import Result
from foldwise.store.folder import StudyFolder
from foldwise.store.record import Record
from foldwise.tables import ReadOptions, read_table, write_table
from foldwise.workflow.dataset import Dataset
from foldwise.workflow.division import TestRequest
from foldwise.workflow.splitting import split_columns
from foldwise.workflow.stored import REPORT, open_study

Options = dict[str, Any]


def read(path: Path, target: str | None, columns: Columns, reading: Reading) -> Dataset:
    return Dataset(
        path,
        target,
        features=_names(columns.features),
        drop=_names(columns.drop),
        coords=_names(columns.coords),
        **{
            role: getattr(columns, role)
            for role in ("id", "weights", "groups", "time", "crs", "task", "positive")
        },
        adopt_coords=not columns.no_coords,
        options=_read_options(reading),
    )


def test_request(
    splitting: Splitting,
    dataset: Dataset,
    reading: Reading,
    table: Path | None = None,
    target: str | None = None,
) -> TestRequest:
    if target is not None and table is None:
        raise InputError("--test-target names a column of a separate test table; give that with --test-data.")
    external = None if table is None else dataset.read_test_table(table, target, _read_options(reading))
    return TestRequest(
        size=splitting.test_size, column=splitting.test_column, value=splitting.test_value, table=external
    )


def select(
    dataset: Dataset,
    request: TestRequest,
    *,
    study: Path | None,
    opening: Options,
    evaluating: Options,
    choosing: Options,
    rule: Literal["best", "one-se"],
    test: bool,
    reopen: bool,
    json: bool,
) -> None:
    from foldwise.workflow.study import Study  # loads scikit-learn

    path = study or _default_study(dataset)
    record, refusal = Record(StudyFolder(path)), None
    with record.editing(), progress_display() as progress:
        draft = Study.draft(dataset, request, record, **opening)
        draft.check(will_test=test, **choosing)
        selection = draft.evaluate(**evaluating, progress=progress).select(rule=rule, **choosing)
        try:
            if test:
                draft.test(selection, reopen=reopen)
        except SealError as error:
            refusal = error
        if refusal or not test:
            draft.save(selection)
    result = selection.report_values()[0]
    if json:
        _print_json(result)
    else:
        terminal.show(cast(Result, result), _console(), _next_steps(path, result))
    if refusal:
        raise refusal


def test(study: Path, *, reopen: bool, json: bool) -> None:
    result = open_study(study).test(reopen=reopen).to_dict()
    if json:
        _print_json(result)
    else:
        terminal.show_test(cast(Result, result), _console(), _next_steps(study, result))


def predict(study: Path, new_data: Path, output: Path, reading: Reading) -> None:
    stored, table = open_study(study), read_table(new_data, _read_options(reading))
    result, model = stored.to_dict(), stored.fit()
    columns = model.columns(table)
    names = write_table(table, columns, output)
    outside = int(columns["outside_area"].sum())
    _say(
        f"Wrote {len(table):,} rows to {output}, with {', '.join(names.values())} from "
        f"{result['selected']['name']}.",
        f"{outside:,} of them are unlike the training rows ({names['outside_area']}), "
        "so the estimate doesn't hold for them."
        if outside
        else None,
        *model.gaps(table),
        seal_warning(cast(Result, result)),
    )


def report(study: Path, output: Path | None) -> None:
    stored = open_study(study)
    _say(f"Wrote {stored.report(output or stored.report_path)}", seal_warning(cast(Result, stored.to_dict())))


def split(
    data: Path,
    output: Path,
    target: str | None,
    columns: Columns,
    splitting: Splitting,
    reading: Reading,
    study: Path | None,
) -> None:
    dataset = read(data, target, columns, reading)
    request = test_request(splitting, dataset, reading)
    folder = StudyFolder(study or _default_study(dataset))
    if study is not None:
        folder.manifest()
    record = Record(folder)
    seal = record.seal() if target is not None else None
    if study is not None and seal is None:
        raise InputError("A study's rows are matched by their target; name it with --target.")
    added, notes = split_columns(
        dataset, request, seal, splitting.cv, seed=splitting.seed, domain=columns.domain
    )
    assert dataset.table is not None
    names = write_table(dataset.table, added, output, rows=dataset.kept)
    renamed = [
        f"The table has a column {name!r}, so the new one is {new!r}."
        for name, new in names.items()
        if name != new
    ]
    kept = f"The test rows are those of the study {str(folder.path)!r}." if seal else None
    opened = f"They have been opened {counted(record.opened, 'time')}." if seal and record.opened else None
    _say(*dataset.notes, kept, opened, *notes, *renamed, f"Wrote {dataset.rows_read:,} rows to {output}.")


def _default_study(dataset: Dataset) -> Path:
    # The target's name is the user's text, and may hold a path separator.
    return Path(re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", f"{dataset.name}-{dataset.data.target}.study"))


def _next_steps(study: Path, result: Options) -> list[str]:
    folder = shlex.quote(f"./{study}" if str(study).startswith("-") else str(study))
    steps = [f"foldwise predict {folder} NEW.csv -o predictions.csv"]
    if result["rows"]["test"] and not result["opened"]:
        steps.insert(0, f"foldwise test {folder}")
    return [*steps, f"open {shlex.quote(str(study / REPORT))} in a browser"]


def _names(text: str | None) -> list[str] | None:
    """A,B as a list. A name that holds a comma goes in double quotes."""
    return (
        None
        if text is None
        else [name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip()]
    )


def _read_options(reading: Reading) -> ReadOptions:
    return ReadOptions(**{**vars(reading), "categorical": _names(reading.categorical) or ()})


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # rich would exit with 1, which means a fault in foldwise


def _console() -> Console:
    return _Console(highlight=False, markup=False, emoji=False)


def _say(*lines: str | None) -> None:
    for line in filter(None, lines):
        print(plain(line))


def _print_json(result: Options) -> None:
    print(json_format.dumps(result, allow_nan=False))
