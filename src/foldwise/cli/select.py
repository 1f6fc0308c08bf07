"""`foldwise select`."""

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
    names_in,
)
from foldwise.core.errors import InputError, SealError
from foldwise.core.model_names import BUILT_IN_NAMES

_MODEL_HELP = (
    "A model to compare, as NAME or NAME:param=values,... such as knn:k=1..50; or with a label and a "
    "formula, as in 'full=poisson ~ elev*forest + (1|site)'. May be repeated. "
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
        The table: CSV or other text, Excel, Parquet, or a shapefile, GeoPackage or GeoJSON.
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
    from foldwise.api.study import Study
    from foldwise.cli import inputs, output
    from foldwise.cli.progress import progress_display
    from foldwise.report import terminal
    from foldwise.workflow.opening import NO_TEST_SET

    if target is None and columns.draw_background is None:
        raise InputError("Name the column to predict with --target.")
    dataset = inputs.read_dataset(data, target, columns, reading)
    if test_target is not None and test_data is None:
        raise InputError("--test-target names a column of a separate test table; give that with --test-data.")
    test_table = None
    if test_data is not None:
        test_table = dataset.read_test_table(test_data, test_target, inputs.read_options(reading))
    opened = Study(
        dataset,
        test_data=test_table,
        domain=columns.domain,
        path=study or inputs.default_study(dataset),
        deferred=True,
        command=command,
        **vars(splitting),
    )
    if test and not opened.rows["test"]:
        raise InputError(NO_TEST_SET)

    refusal = None
    with opened.updating(), progress_display() as progress, output.printing_storage_warnings():
        selection = opened.select(
            model or None,
            metric=metric,
            rule=rule,
            threshold=threshold,
            n_jobs=jobs,
            scheduler=scheduler,
            progress=progress,
            **vars(analyses) | {"by": [name for text in analyses.by for name in names_in(text) or ()]},
        )
        if replace:
            opened.save(selection)
        try:
            if test:
                opened.test(selection, reopen=reopen)
        except SealError as error:  # the selection is still worth showing
            refusal = error

    output.show(selection.to_dict(), selection.status, None if json else terminal.show)
    if refusal:
        raise refusal
