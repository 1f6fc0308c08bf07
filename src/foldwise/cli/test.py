"""`foldwise test`."""

from pathlib import Path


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
    from foldwise.api.stored_study import open_study
    from foldwise.cli import output
    from foldwise.report import terminal

    final = open_study(study).test(reopen=reopen)
    output.show(final.to_dict(), final.status, None if json else terminal.show_test)
