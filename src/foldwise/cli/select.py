"""`foldwise select`."""

import dataclasses
import sys
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from foldwise.cli.options import (
    FOLDS,
    MODELS,
    ROLES,
    RUNNING,
    Columns,
    FurtherAnalyses,
    Reading,
    Splitting,
    Values,
)
from foldwise.core.errors import InputError, SealError
from foldwise.core.model_names import BUILT_IN_NAMES

_MODEL_HELP = (
    "A model to compare, as NAME or NAME:param=values,... such as knn:k=1..50. May be repeated. "
    f"The names are {', '.join(BUILT_IN_NAMES)} and blend. By default, those that suit the table."
)


def select(
    data: Path,
    /,
    *,
    target: Annotated[str | None, Parameter(group=ROLES)] = None,
    columns: Columns = Columns(),
    model: Annotated[Values, Parameter(group=MODELS, help=_MODEL_HELP)] = (),
    metric: Annotated[str | None, Parameter(group=MODELS)] = None,
    rule: Annotated[Literal["best", "one-se"], Parameter(group=MODELS)] = "best",
    threshold: Annotated[str | None, Parameter(group=MODELS)] = None,
    splitting: Splitting = Splitting(),
    test_data: Annotated[Path | None, Parameter(group=FOLDS)] = None,
    test_target: Annotated[str | None, Parameter(group=FOLDS)] = None,
    test: Annotated[bool, Parameter(group=FOLDS)] = False,
    reopen: Annotated[bool, Parameter(group=FOLDS)] = False,
    replace: Annotated[bool, Parameter(group=FOLDS)] = False,
    analyses: FurtherAnalyses = FurtherAnalyses(),
    reading: Reading = Reading(),
    study: Annotated[Path | None, Parameter(group=RUNNING)] = None,
    jobs: Annotated[int, Parameter(group=RUNNING, allow_leading_hyphen=True)] = -1,
    scheduler: Annotated[str | None, Parameter(group=RUNNING)] = None,
    json: Annotated[bool, Parameter(group=RUNNING)] = False,
    command: Annotated[str, Parameter(parse=False)] = "",
) -> None:
    """Seal a test set, compare models on the other rows, and choose one.

    Parameters
    ----------
    data
        The table: CSV or other text, Excel or Parquet.
    target
        The column to predict. Only --draw-background needs none.
    metric
        What to choose by: by default the Brier score, RMSE or, with background, AUC.
    rule
        The best score, or the simplest model within one standard error of it.
    threshold
        For two classes: a probability, a metric to tune one for, or costs as in cost:fp=1,fn=5.
    test_data
        Instead, a separate table to test on.
    test_target
        The target's name in that table, if it differs.
    test
        Go on to test the choice.
    reopen
        With --test: allow it though the test set has been used for another selection.
    replace
        Report and predict with this selection from now on, though another has been tested.
    study
        The study's folder. By default, FILE-TARGET.study in the current folder.
    jobs
        How many cores to use. By default all of them, on jobs large enough to gain.
    scheduler
        The address of a Dask scheduler to run fits on.
    json
        Print the result as one JSON object.
    """
    from foldwise.api.final import NO_TEST_SET, test_once
    from foldwise.api.selection import Requested, Selection
    from foldwise.api.stored_study import write_reports
    from foldwise.cli import inputs, output
    from foldwise.cli.progress import progress_display
    from foldwise.maps.domain import read_domain
    from foldwise.models.storable import check_storable
    from foldwise.report import terminal, text
    from foldwise.running import RunSettings
    from foldwise.store.folder import StudyFolder
    from foldwise.store.record import StudyRecord
    from foldwise.workflow.division import TestRequest, check_dataset, divide
    from foldwise.workflow.planning import plan

    if target is None and columns.draw_background is None:
        raise InputError("Name the column to predict with --target.")
    dataset, seed = inputs.read_dataset(data, target, columns, reading), splitting.seed
    check_dataset(dataset, seed)
    if test_target is not None and test_data is None:
        raise InputError("--test-target names a column of a separate test table; give that with --test-data.")
    table = (
        dataset.read_test_table(test_data, test_target, inputs.read_options(reading)) if test_data else None
    )
    request = TestRequest(
        size=splitting.test_size,
        column=splitting.test_column,
        value=splitting.test_value,
        table=table,
        cv=splitting.cv,
    )
    domain, requested = read_domain(columns.domain, dataset), Requested(**vars(analyses))
    folder = StudyFolder(study or inputs.default_study(dataset))
    record, refusal = StudyRecord(folder), None

    with record.locked(), progress_display() as progress:
        # Divide, and refuse whatever can be refused before any fitting.
        division = divide(dataset, request, record.seal(), seed=seed, domain=domain)
        division = dataclasses.replace(division, earlier_positive=record.positive)
        settings = RunSettings(
            n_jobs=jobs, scheduler=scheduler, seed=seed, cache=folder.fits, progress=progress
        )
        division, procedure = plan(division, model or None, splitting.cv, domain, settings)
        procedure = dataclasses.replace(procedure, metric=metric, rule=rule, threshold=threshold)
        procedure.check(division.training.data)
        requested.check(division)
        if test and not division.counts["test"]:
            raise InputError(NO_TEST_SET)
        for note in check_storable(procedure.models, division.training.data):
            print(text.plain(note), file=sys.stderr)

        # Run, then analyse and summarise. Nothing after this fits.
        choice = procedure.choose(procedure.run(division.training.data))
        selection = Selection(division, record, procedure, choice, requested, command=command).analyse()

        # Save. Until here, a refusal has left the study as it was.
        selection.save(replace=replace)
        try:
            if test:
                test_once(record, selection, reopen=reopen)
        except SealError as error:
            refusal = error
        write_reports(record)

    output.show(selection.to_dict(), record, None if json else terminal.show)
    if refusal:
        raise refusal
