"""`foldwise held-out`."""

from pathlib import Path

from foldwise.cli.options import Output


def held_out(study: Path, /, *, output: Output, data: Path | None = None) -> None:
    """Write the chosen model's prediction for each row that it was validated or tested on.

    Parameters
    ----------
    study
        The study's folder.
    output
        The file to write: CSV, or TSV or Parquet if its name says so.
    data
        The table that the study was made from, to add all of its columns. Without it you get those
        that have a role, and any that --by named.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.output import check_writable, say, untested_note
    from foldwise.core.errors import InputError, counted
    from foldwise.report.text import seal_warning

    stored = open_study(study)
    check_writable(output, stored.status, data)
    result = stored.to_dict()
    tested, never = result["rows"]["test"], result["cv"]["never_validated"]
    on_test = f"The split 'test' holds the {counted(tested, 'test row')}."
    with_test = result["test"] is not None
    try:
        if with_test:
            stored.fit()
    except InputError as error:  # only the test rows need a refit, which a model of your own code can't have
        with_test, on_test = False, f"The test rows are left out. {error}"
    lines = stored.predictions(data, test=with_test)
    lines.to_csv(output)
    say(
        f"Wrote {counted(len(lines), 'prediction')} of {result['selected']['name']} to {output}, each made "
        + ("from what its origin knew." if "forecast" in result else "without its own row."),
        f"The folds never held out {counted(never, 'training row')}." if never else None,
        on_test if result["test"] else None,
        "The test rows are left out until this model is tested." if tested and not result["test"] else None,
        seal_warning(result),
        untested_note(stored.status),
    )
