"""The commands and their help, and what each kind of ending prints and returns."""

import gc
import io
import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, CycloptsError, Parameter

from foldwise.cli.options import FOLDS, MODELS, ROLES, RUNNING, Analyses, Columns, Reading, Splitting, Values
from foldwise.errors import FoldwiseError

INTERRUPTED, PIPE_CLOSED = 130, 141

app = App(
    name="foldwise",
    help="Which model should I use, and how well will it really do on new data?",
    help_format="plaintext",
    default_parameter=Parameter(negative_bool=(), negative_iterable=(), negative_none=(), show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

Command = Annotated[str, Parameter(parse=False)]
Json = Annotated[bool, Parameter(group=RUNNING)]
Output = Annotated[Path, Parameter(alias="-o")]


@app.command(sort_key=1)
def select(
    data: Path,
    /,
    *,
    target: Annotated[str, Parameter(group=ROLES)],
    columns: Columns = Columns(),
    model: Annotated[Values, Parameter(group=MODELS)] = (),
    metric: Annotated[str | None, Parameter(group=MODELS)] = None,
    rule: Annotated[Literal["best", "one-se"], Parameter(group=MODELS)] = "best",
    threshold: Annotated[str | None, Parameter(group=MODELS)] = None,
    splitting: Splitting = Splitting(),
    test_data: Annotated[Path | None, Parameter(group=FOLDS)] = None,
    test_target: Annotated[str | None, Parameter(group=FOLDS)] = None,
    test: Annotated[bool, Parameter(group=FOLDS)] = False,
    reopen: Annotated[bool, Parameter(group=FOLDS)] = False,
    analyses: Analyses = Analyses(),
    reading: Reading = Reading(),
    study: Annotated[Path | None, Parameter(group=RUNNING)] = None,
    jobs: Annotated[int, Parameter(group=RUNNING, allow_leading_hyphen=True)] = -1,
    scheduler: Annotated[str | None, Parameter(group=RUNNING)] = None,
    json: Json = False,
    command: Command = "",
) -> None:
    """Seal a test set, compare models on the other rows, and choose one.

    Parameters
    ----------
    data
        The table: CSV or other text, Excel or Parquet.
    target
        The column to predict.
    model
        A model to compare, as NAME or NAME:param=values,... such as knn:k=1..50. May be repeated.
        The names are baseline, linear, ridge, lasso, logistic, poisson, knn, forest and boosting.
    metric
        What to choose by: the Brier score or RMSE by default.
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
    study
        The study's folder. By default, FILE-TARGET.study in the current folder.
    jobs
        How many cores to use. By default all of them, on jobs large enough to gain.
    scheduler
        The address of a Dask scheduler to run fits on.
    json
        Print the result as one JSON object.
    """
    from foldwise.cli import commands

    dataset = commands.read(data, target, columns, reading)
    commands.select(
        dataset,
        commands.test_request(splitting, dataset, reading, test_data, test_target),
        study=study,
        opening={"seed": splitting.seed, "domain": columns.domain, "command": command},
        evaluating={"models": model or None, "cv": splitting.cv, "n_jobs": jobs, "scheduler": scheduler},
        choosing={"metric": metric, "threshold": threshold, **vars(analyses)},
        rule=rule,
        test=test,
        reopen=reopen,
        json=json,
    )


@app.command(sort_key=2)
def test(study: Path, /, *, reopen: bool = False, json: bool = False) -> None:
    """Score a study's chosen model on its sealed rows, once.

    Parameters
    ----------
    study
        The study's folder.
    reopen
        Allow it though the test set has been used for another selection. Every output then says so.
    json
        Print the result as one JSON object.
    """
    from foldwise.cli import commands

    commands.test(study, reopen=reopen, json=json)


@app.command(sort_key=3)
def predict(study: Path, new_data: Path, /, *, output: Output, reading: Reading = Reading()) -> None:
    """Add the chosen model's predictions to a new table.

    Parameters
    ----------
    study
        The study's folder.
    new_data
        A table with the model's predictors, under the same names.
    output
        The CSV file to write.
    """
    from foldwise.cli import commands

    commands.predict(study, new_data, output, reading)


@app.command(sort_key=4)
def report(study: Path, /, *, output: Annotated[Path | None, Parameter(alias="-o")] = None) -> None:
    """Write a study's report, as one HTML page.

    Parameters
    ----------
    study
        The study's folder.
    output
        The file to write. By default, report.html in the study's folder.
    """
    from foldwise.cli import commands

    commands.report(study, output)


@app.command(sort_key=5)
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
        The table: CSV or other text, Excel or Parquet.
    output
        The CSV file to write.
    target
        The column to predict, so that its classes are balanced.
    study
        A study whose test rows to write. By default FILE-TARGET.study, if there is one.
    """
    from foldwise.cli import commands

    commands.split(data, output, target, columns, splitting, reading, study)


def run(arguments: Sequence[str]) -> int:
    """Run one command, and return its exit code."""
    try:
        action, bound, unparsed = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
        extra = {"command": shlex.join(["foldwise", *arguments])} if "command" in unparsed else {}
        action(*bound.args, **bound.kwargs, **extra)
    except CycloptsError as error:
        return _refuse(f"{str(error).rstrip('.')}. See foldwise --help.", 2)
    except FoldwiseError as error:
        return _refuse(str(error), error.exit_code)
    except KeyboardInterrupt:
        return _refuse("Stopped. Finished fits are kept, so the same command will carry on.", INTERRUPTED)
    except MemoryError:
        return _refuse("Out of memory; use fewer rows, columns, candidates or jobs.", 2)
    return 0


def main() -> None:
    # Collecting the libraries' many small objects, while they load and at exit, took a fifth of a short run.
    gc.set_threshold(100_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        code = run(sys.argv[1:])
    except BrokenPipeError:  # as after `| head`; Python would try to write the rest again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = PIPE_CLOSED
    gc.freeze()
    sys.exit(code)


def _refuse(message: str, code: int) -> int:
    printable = "".join(
        each if each.isprintable() else ascii(each)[1:-1] for each in " ".join(message.splitlines())
    )
    print(f"foldwise: {printable}", file=sys.stderr)
    return code
