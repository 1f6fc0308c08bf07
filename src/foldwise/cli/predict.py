"""`foldwise predict`."""

from pathlib import Path
from typing import Literal

from foldwise.cli.options import (
    Output,
    Reading,
)


def predict(
    study: Path,
    new_data: Path,
    /,
    *,
    output: Output,
    rows: Literal["training", "all"] | None = None,
    level: float | None = None,
    reading: Reading = Reading(),
) -> None:
    """Add the chosen model's predictions to a new table.

    Parameters
    ----------
    study
        The study's folder.
    new_data
        A table with the model's predictors, under the same names.
    output
        The file to write: CSV, or TSV or Parquet if its name says so.
    rows
        The rows that the model learns from. By default the training rows, and all once the test is opened.
    level
        For a numeric target: the share of new values that should lie between the columns low and high.
        By default 0.9.
    """
    from foldwise.cli.inputs import read_options
    from foldwise.cli.output import check_writable, say, untested_note
    from foldwise.errors import InputError
    from foldwise.report.text import no_prediction_intervals, seal_warning
    from foldwise.selection.fitted_model import PREDICTION_LEVEL
    from foldwise.tables import write_table
    from foldwise.workflow.stored_study import open_study

    stored = open_study(study)
    check_writable(output, stored.record)
    result, (model, learned) = stored.to_dict(), stored.fit_to_predict(rows)
    asked, level = level is not None, PREDICTION_LEVEL if level is None else level
    reason = model.why_no_interval(level)
    if asked and model.classes:
        raise InputError(
            f"--level is for a numeric target, and {result['target']!r} holds classes; leave it out, and "
            "read each class's probability."
        )
    table = model.schema.open(new_data, read_options(reading))
    new = model.schema.read(table)
    columns = model.columns_for(new, level)
    names = write_table(table, columns, output)
    blank = int(model.blank_rows(new).sum())
    outside = int(columns["outside_area"].sum()) - blank
    predicted = columns["predicted"]
    impossible = 0 if reason else int(((predicted < columns["low"]) | (predicted > columns["high"])).sum())
    say(
        *table.layout_notes,
        f"Wrote {len(table):,} rows to {output}, with {', '.join(names.values())} from "
        f"{result['selected']['name']}.",
        learned,
        None
        if reason
        else f"For {result['estimate']['purpose']}, {100 * level:g}% of values should lie "
        f"between {names['low']} and {names['high']}.",
        f"{impossible:,} predictions are beyond what the target can be; their intervals keep within it."
        if impossible
        else None,
        no_prediction_intervals(reason) if reason and not model.classes else None,
        f"{blank:,} of them have none of its predictors, and so no prediction." if blank else None,
        f"{outside:,} of them are unlike the training rows ({names['outside_area']}), "
        "so the estimate doesn't hold for them."
        if outside
        else None,
        *model.gaps_in(new),
        seal_warning(result),
        untested_note(stored.record),
    )
