"""`foldwise score`."""

from pathlib import Path
from typing import Literal

from foldwise.cli.options import Reading, Values


def score(
    study: Path,
    new_data: Path,
    /,
    *,
    rows: Literal["training", "all"] | None = None,
    test_target: str | None = None,
    rasters: Values = (),
    json: bool = False,
    reading: Reading = Reading(),
) -> None:
    """Score a study's model on new labelled rows, and say whether its estimate still holds.

    Parameters
    ----------
    study
        The study's folder.
    new_data
        A table with the target and the model's predictors, and none of the study's own rows.
    rows
        The rows that the model learns from. By default those that `foldwise predict` uses.
    test_target
        The target's name in that table, if it differs.
    rasters
        Rasters to read the table's predictors from. May be repeated.
    json
        Print the scores as one JSON object.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli import output
    from foldwise.cli.inputs import read_options

    stored = open_study(study)
    scores = stored.score(
        new_data, rows=rows, target=test_target, rasters=rasters or None, options=read_options(reading)
    )
    if json:
        output.show_json(scores.to_dict())
    else:
        output.say(*str(scores).splitlines(), output.untested_note(stored.status))
