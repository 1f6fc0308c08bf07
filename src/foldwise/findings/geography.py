"""Whether the predictors know anything that nearness to the training presences doesn't."""

from collections.abc import Iterator

import numpy as np

from foldwise.core.data import Data
from foldwise.core.rounding import figure
from foldwise.findings.columns import ScreenedColumn, axis_names, columns_to_screen
from foldwise.findings.finding import Finding, ValidatedModel
from foldwise.geometry.points import Points
from foldwise.results.result import UntestedResult
from foldwise.tables.coordinates import axis, beyond_degrees

_WIDE_LEAD = 0.05  # in AUC. The null varies so much between a few clusters that even this is seldom clear.
_LEAST_PROJECTED = 10_000  # smaller values of x and y are more often sizes, or a made-up plane


def places_of(data: Data) -> Points | None:
    """Where the rows are: by their coordinates, or by columns that plainly hold undeclared ones."""
    if data.coords is not None:
        return Points.of_rows(data, needed_by="The geographic null")
    columns: dict[str, ScreenedColumn] = {}
    for pair in axis_names(list(dict.fromkeys([*data.features, *data.columns]))):
        if set(pair) >= set(data.features):
            continue
        columns = columns or {column.name: column for column in columns_to_screen(data) if column.quantity}
        if not columns.keys() >= set(pair):
            continue
        coords = np.column_stack([columns[name].numbers() for name in pair])
        lonlat = axis(pair[0]) == "lon" and beyond_degrees(coords) is None
        if np.isfinite(coords).all() and (lonlat or np.abs(coords).max(axis=0).min() > _LEAST_PROJECTED):
            return Points.of(coords, lonlat=lonlat)
    return None


def no_better_than_distance(model: ValidatedModel, result: UntestedResult) -> Iterator[Finding]:
    null, baseline = result["geographic_null"], result["baseline"]
    if not null or null["beaten"] or null["difference"] is None or model.is_baseline:
        return
    ahead = null["difference"] > 0
    if null["difference"] > _WIDE_LEAD or (ahead and baseline and baseline["beaten"] is False):
        return  # or the finding on the baseline has said more
    own, data = null["score"] + null["difference"], model.data
    remedy = "Don't read its responses as the cause, or carry it to other regions or climates."
    if data.kind.all_observed:
        other = str(data.classes[1 - data.positive])
        located = " and --coords" if data.coords is None else ""
        remedy += (
            f" If the rows of class {other!r} are background and not absences, start a new study with "
            f"--presence-background{located}."
        )
    yield Finding(
        "no-better-than-distance",
        f"The chosen model is {'not clearly' if ahead else 'no'} better than the geographic null, which "
        f"{null['rule']}: its AUC is {figure(own, 0.01)} against {figure(null['score'], 0.01)}.",
        remedy,
        {"auc": own, "null_auc": null["score"]},
    )
