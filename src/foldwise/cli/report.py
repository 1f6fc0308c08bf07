"""`foldwise report`."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def report(study: Path, /, *, output: Annotated[Path | None, Parameter(alias="-o")] = None) -> None:
    """Write a study's report, as one HTML page.

    Parameters
    ----------
    study
        The study's folder.
    output
        The file to write. By default, report.html in the study's folder.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.output import say, untested_note
    from foldwise.report.text import seal_warning

    stored = open_study(study)
    written = stored.report(output or stored.report_path)
    say(f"Wrote {written}", seal_warning(stored.to_dict()), untested_note(stored.status))
