"""`foldwise forecast`."""

from pathlib import Path
from typing import Literal

from foldwise.cli.options import Output, Reading


def forecast(
    study: Path,
    /,
    *,
    output: Output,
    observed: Path | None = None,
    level: float = 0.9,
    rows: Literal["training", "all"] | None = None,
    reading: Reading = Reading(),
) -> None:
    """Forecast every series to the horizon, with a study that has one.

    Parameters
    ----------
    study
        The study's folder.
    output
        The file to write: CSV, or TSV or Parquet if its name says so.
    observed
        A table with newer observations, to forecast from the last of them. It may hold the older ones too.
    level
        For a numeric target: the share of values that should lie between the columns low and high.
        By default 0.9.
    rows
        The rows that the model learns from. By default the training rows, and all once the test is opened.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.inputs import read_options
    from foldwise.cli.output import check_writable, say, untested_note
    from foldwise.report.forecasts import sealed_rows_unused
    from foldwise.report.new_rows import doubts_about_estimate
    from foldwise.report.text import no_prediction_intervals, seal_warning

    stored = open_study(study)
    check_writable(output, stored.status, observed)
    result, (model, learned) = stored.to_dict(), stored.fit_to_predict(rows)
    if observed is not None:
        model = model.with_observations(observed, read_options(reading))
    forecasts = model.forecast(level)
    forecasts.to_csv(output)
    doubts, no_interval = doubts_about_estimate(result), model.why_no_interval(level)
    say(
        f"Wrote {len(forecasts):,} {result['estimate']['purpose']} to {output}, from "
        f"{result['selected']['name']}.",
        learned,
        *forecasts.notes,
        sealed_rows_unused(result) if observed is None else None,
        *doubts,
        None if no_interval or doubts else f"{100 * level:g}% of values should lie between low and high.",
        no_prediction_intervals(no_interval) if no_interval and not model.classes else None,
        seal_warning(result),
        untested_note(stored.status),
    )
