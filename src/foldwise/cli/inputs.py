"""From the commands' options to the library's values."""

import os
import re
from pathlib import Path
from zlib import crc32

from foldwise.cli.options import Columns, Reading, names_in
from foldwise.tables import ReadOptions
from foldwise.workflow.dataset import Dataset

_LONGEST_NAME = 255  # bytes, on most file systems


def read_dataset(path: Path, target: str | None, columns: Columns, reading: Reading) -> Dataset:
    return Dataset(
        path,
        target,
        features=names_in(columns.features),
        drop=names_in(columns.drop),
        groups=columns.groups,
        same_groups=columns.same_groups,
        time=columns.time,
        horizon=columns.horizon,
        coords=names_in(columns.coords),
        crs=columns.crs,
        weights=columns.weights,
        effort=columns.effort,
        id=columns.id,
        task=columns.task,
        positive=columns.positive,
        presence_background=columns.presence_background,
        rasters=columns.rasters or None,
        draw_background=columns.draw_background,
        bias=columns.bias,
        study_area=columns.study_area,
        adopt_coords=not columns.no_coords,
        options=read_options(reading),
    )


def read_options(reading: Reading) -> ReadOptions:
    return ReadOptions(**{**vars(reading), "categorical": names_in(reading.categorical) or ()})


def default_study(dataset: Dataset) -> Path:
    # The target's name is the user's text, and may hold a path separator.
    stem = re.sub(r'[\\/:*?"<>|\x00-\x1f]', "_", f"{dataset.name}-{dataset.data.target}")
    spelled = os.fsencode(stem)
    if len(spelled) > _LONGEST_NAME - len(".study"):
        stem = f"{spelled[:200].decode(errors='ignore')}-{crc32(spelled):08x}"
    return Path(f"{stem}.study")
