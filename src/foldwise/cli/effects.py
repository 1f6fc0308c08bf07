"""`foldwise effects`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter


def effects(
    study: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    rows: Literal["training", "all"] | None = None,
    json: bool = False,
) -> None:
    """Show the chosen formula's effects, with their standard errors and intervals.

    Parameters
    ----------
    study
        The study's folder.
    output
        A file to write them to: CSV, or TSV or Parquet if its name says so.
    rows
        The rows to estimate them from. By default the training rows, and once the test is opened all but a
        separate test table.
    json
        Print them as one JSON object.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.output import check_writable, say, show_json, show_table, untested_note

    stored = open_study(study)
    if output is not None:
        check_writable(output, stored.status)
    estimated = stored.effects_from(rows or stored.default_rows)
    if output is not None:
        estimated.to_csv(output)
    if json:
        show_json(estimated.to_dict())
    else:
        show_table(estimated.as_text())
        say(f"Wrote {output}" if output else None, untested_note(stored.status))
