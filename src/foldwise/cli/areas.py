"""`foldwise areas`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from foldwise.cli.options import Values


def areas(
    study: Path,
    map: Path,
    /,
    *,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    zones: Path | None = None,
    zone_name: str | None = None,
    change: Path | None = None,
    reference: Path | None = None,
    rasters: Values = (),
    per: Literal["km2", "ha", "m2"] = "km2",
    level: float = 0.95,
    json: bool = False,
    jobs: Annotated[int, Parameter(allow_leading_hyphen=True)] = -1,
) -> None:
    """Give a map's mean and total, or each class's area, corrected by held-out errors and with an interval.

    Parameters
    ----------
    study
        The study's folder.
    map
        The .tif that `foldwise predict` made with it.
    output
        A file to write the table to: CSV, or TSV or Parquet if its name says so.
    zones
        A file of polygons, each of which gets its own figures.
    zone_name
        The field that names the zones. Polygons of one name are one zone.
    change
        A later map of the same model: give the area kept, lost and gained.
    reference
        Labelled points that were drawn at random, from the whole map or class by class.
    rasters
        Those that the map was made from, to read the reference points' predictors. May be repeated.
    per
        For a number's total: the area that it is an amount per. By default km2.
    level
        Of the intervals. By default 0.95.
    json
        Print the table and its notes as one JSON object.
    jobs
        How many cores to use. By default all of them.
    """
    from foldwise.api.stored_study import open_study
    from foldwise.cli.output import check_writable, say, show_json, untested_note
    from foldwise.report.text import seal_warning

    stored = open_study(study)
    if output is not None:
        check_writable(output, stored.status, zones, reference)
    table = stored.areas(
        map,
        zones=zones,
        zone_name=zone_name,
        change=change,
        reference=reference,
        rasters=rasters or None,
        per=per,
        level=level,
        n_jobs=jobs,
    )
    if output is not None:
        table.to_csv(output)
    if json:
        show_json(table.to_dict())
        return
    written = f"Wrote the table to {output}." if output else None
    say(*str(table).splitlines(), written, seal_warning(stored.to_dict()), untested_note(stored.status))
