"""Gathering a selection's evidence from its folds, predictions and analyses."""

from itertools import combinations, islice
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from foldwise.core.arrays import Floats, Ints
from foldwise.core.data import Data
from foldwise.core.folds import Folds
from foldwise.core.predictions import Predictions
from foldwise.core.streams import Stream
from foldwise.evidence.places import area_by_place, errors_by_place, unbroken
from foldwise.evidence.summaries import listed, summarise
from foldwise.findings.pairs import sample
from foldwise.geometry.projection import metres_per_unit
from foldwise.results.evidence import Evidence, FoldDiagram, FoldMap

if TYPE_CHECKING:  # it loads SciPy
    from foldwise.geometry.applicability import Applicability

TRAINING, VALIDATION, UNUSED = "t", "v", "-"
_SPLITS = 20
_MAPPED_SPLITS = 4
_ROWS = 300
_PLACES = 500


def gather(
    data: Data,
    folds: Folds,
    held_out: Predictions,
    *,
    seed: int,
    domain: Floats | None = None,
    area: "Applicability | None" = None,
) -> Evidence:
    """What the plots need from the training rows. `held_out` is the selected candidate's alone."""
    random = Stream.EVIDENCE.generator(seed)
    evidence: Evidence = {"folds": _diagram(data, folds), "validation": summarise(data, held_out)}
    if data.coords is not None:
        evidence["map"] = _map(data.coords, data.lonlat, folds, domain, random)
        if not data.lonlat and (unit := metres_per_unit(data.coords, data.crs)):
            evidence["unit"] = unit
        evidence["errors"] = errors_by_place(data, held_out)
        if area and (places := area_by_place(data, area)):
            evidence["applicability"] = places
    return evidence


def _diagram(data: Data, folds: Folds) -> FoldDiagram:
    """The part that evenly spaced rows play in evenly spaced splits."""
    by, key = ("time", data.time) if data.time is not None else ("group", data.groups)
    order = np.arange(len(data)) if key is None else np.argsort(key, kind="stable")
    rows = order[_spaced(len(data), _ROWS)]
    splits, parts = _parts(folds, rows, _SPLITS)
    diagram = FoldDiagram(by="row" if key is None else by, rows=len(data), splits=splits, parts=parts)
    if data.time is not None:
        diagram["marks"] = _times(data.time[rows[_spaced(len(rows), 4)]])
    return diagram


def _parts(folds: Folds, rows: Ints, most: int) -> tuple[list[int], list[str]]:
    if folds.leave_out is None:
        splits = _spaced(folds.n_splits, most)
        pairs = ((folds.train(split), folds.validation(split)) for split in splits)
    else:  # these may be too many to list
        every = np.arange(folds.n_rows)
        sets = [
            np.array(left_out)
            for left_out in islice(combinations(range(folds.n_rows), folds.leave_out), most)
        ]
        splits, pairs = np.arange(len(sets)), ((every, held_out) for held_out in sets)
    parts = []
    for train, validation in pairs:
        part = np.full(folds.n_rows, ord(UNUSED), dtype=np.uint8)
        part[train], part[validation] = ord(TRAINING), ord(VALIDATION)
        parts.append(part[rows].tobytes().decode())
    return (splits + 1).tolist(), parts


def _spaced(count: int, most: int) -> Ints:
    return np.linspace(0, count - 1, min(count, most)).round().astype(np.intp)


def _times(times: NDArray[Any]) -> list[str]:
    if times.dtype.kind != "M":
        return [f"{time:g}" for time in times]
    brief = times[-1] - times[0] < np.timedelta64(4, "D")
    return [str(moment).replace("T", "\n") for moment in times.astype("M8[m]" if brief else "M8[D]")]


def _map(
    coords: Floats, lonlat: bool, folds: Folds, domain: Floats | None, random: np.random.Generator
) -> FoldMap:
    rows = sample(len(coords), _PLACES, random)
    if folds.leave_out is None:  # a split that holds out one row must still show it
        firsts = [folds.validation(split)[:1] for split in _spaced(folds.n_splits, _MAPPED_SPLITS)]
        rows = np.union1d(rows, np.concatenate(firsts))
    area = np.empty((0, 2)) if domain is None else domain[sample(len(domain), 20_000, random)]
    points = np.vstack([coords[rows], area])
    points[:, 0] = unbroken(points[:, 0], lonlat=lonlat)
    east, north = map(listed, points[: len(rows)].T)
    splits, parts = _parts(folds, rows, _MAPPED_SPLITS)
    drawn = FoldMap(x=east, y=north, lonlat=lonlat, splits=splits, parts=parts)
    if len(area):
        side = int(np.clip(len(area) ** 0.5 / 2, 4, 50))
        cells, x, y = np.histogram2d(points[len(rows) :, 0], points[len(rows) :, 1], bins=side)
        drawn["domain"] = {
            "cells": (cells.T > 0).astype(int).tolist(),
            "extent": listed([*x[[0, -1]], *y[[0, -1]]]),
        }
    return drawn
