"""`foldwise split`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from foldwise.cli.options import (
    FOLDS,
    ROLES,
    Columns,
    Output,
    Reading,
    Splitting,
)
from foldwise.core.errors import InputError
from foldwise.core.notes import Note


def split(
    data: Path,
    /,
    *,
    output: Output,
    target: Annotated[str | None, Parameter(group=ROLES)] = None,
    columns: Columns = Columns(),
    splitting: Splitting = Splitting(),
    study: Annotated[Path | None, Parameter(group=FOLDS)] = None,
    reading: Reading = Reading(),
) -> None:
    """Write a table's rows with their test set and folds, for use in R or a GIS.

    Parameters
    ----------
    data
        The table: CSV or other text, Excel, Parquet, or a shapefile, GeoPackage or GeoJSON.
    output
        The file to write: CSV, or TSV or Parquet if its name says so.
    target
        The column to predict, so that its classes are balanced.
    study
        A study whose test rows to write. By default FILE-TARGET.study, if there is one.
    """
    from foldwise.cli.inputs import default_study, read_dataset
    from foldwise.cli.output import check_writable, say
    from foldwise.maps.domain import read_domain
    from foldwise.report.notes import sentences
    from foldwise.store.folder import StudyFolder
    from foldwise.store.record import StudyRecord
    from foldwise.tables import write_table
    from foldwise.workflow.dividing import TestRequest, divide
    from foldwise.workflow.fold_columns import split_columns

    dataset, seed = read_dataset(data, target, columns, reading), splitting.seed
    request = TestRequest(
        size=splitting.test_size, column=splitting.test_column, value=splitting.test_value, cv=splitting.cv
    )
    folder = StudyFolder(study or default_study(dataset))
    if study is not None:
        folder.manifest()
    record = StudyRecord(folder)
    check_writable(output, record.status, columns.domain)
    seal = record.seal() if dataset.roles.target is not None else None
    if study is not None and seal is None:
        raise InputError("A study's rows are matched by their target; name it with --target.")
    domain = read_domain(columns.domain, dataset)
    division = divide(dataset, request, record if seal else None, seed=seed, domain=domain)
    added, notes = split_columns(division, splitting.cv, seed=seed, domain=domain)
    assert dataset.table is not None
    names = write_table(dataset.table, added, output, rows=dataset.kept)
    if seal and record.opened:
        notes.insert(0, Note("study-opened", count=record.opened))
    if seal:
        notes.insert(0, Note("test-rows-of-study", path=str(folder.path)))
    notes += [Note("new-column-renamed", name=name, new=new) for name, new in names.items() if name != new]
    say(*dataset.notes, *sentences(notes), f"Wrote {dataset.rows_read:,} rows to {output}.")
