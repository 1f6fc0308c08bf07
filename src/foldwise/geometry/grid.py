"""Square and hexagonal cells of a true size, found by arithmetic."""

import numpy as np

from foldwise.core.arrays import Floats, Ints
from foldwise.core.errors import InputError
from foldwise.geometry.hull import east_and_north
from foldwise.geometry.points import EARTH_RADIUS, Points

MOST_ACROSS = 10**9  # cells, so that a row and a column fit one integer


def middle_of(points: Points) -> Floats:
    """The direction from the Earth's centre to the middle of some points on the globe."""
    middle = points.xyz.mean(axis=0)
    length = np.linalg.norm(middle)
    return np.asarray(middle / length if length > 1 else points.xyz[0] / EARTH_RADIUS)


def flatten(points: Points, middle: Floats | None = None) -> Floats:
    """Points on a plane with true areas: on the globe, Lambert's azimuthal projection about their middle.

    The far hemisphere gets a disc of its own beside the near one, which keeps shapes within a factor of 2.
    """
    if not points.lonlat:
        return points.xyz
    middle = middle_of(points) if middle is None else middle
    height = points.xyz @ middle / EARTH_RADIUS
    xy: Floats = points.xyz @ east_and_north(middle).T * np.sqrt(2 / (1 + np.abs(height)))[:, None]
    far = height < 0
    xy[far, 0] = 2 * np.sqrt(2) * EARTH_RADIUS - xy[far, 0]
    return xy


def squares(xy: Floats, size: float, frame: Floats | None = None) -> tuple[Ints, Ints]:
    """Each point's row and column from the top left, in a grid centred on the points or on `frame`."""
    cells = []
    frame = xy if frame is None else frame
    for values, span in zip(_scaled(xy, size, frame), np.ptp(frame, axis=0) / size, strict=True):
        count = max(1, int(np.ceil(span - 1e-9)))
        cell = np.floor(values + (count - span) / 2).astype(np.intp)
        cells.append((count - 1, np.where((values >= 0) & (values <= span), cell.clip(0, count - 1), cell)))
    (_, column), (top, height) = cells
    return top - height, column


def hexagons(xy: Floats, size: float, frame: Floats | None = None) -> tuple[Ints, Ints]:
    """Each point's row and column from the bottom left, among hexagons `size` across their sides."""
    x, y = _scaled(xy, size, xy if frame is None else frame)
    rise = np.sqrt(3) / 2
    # The nearest centre is in the row just below or just above; odd rows are shifted by half.
    row = np.floor(y / rise).astype(np.intp) + np.array([[0], [1]])
    shifted = x + (row & 1) / 2
    column = np.rint(shifted)
    below, above = (shifted - column) ** 2 + (y - row * rise) ** 2
    return np.where(above < below, *row[::-1]), np.where(above < below, *column[::-1]).astype(np.intp)


SHAPES = {"square": squares, "hexagon": hexagons}


def _scaled(xy: Floats, size: float, frame: Floats) -> list[Floats]:
    scaled = [(values - edges.min()) / size for values, edges in zip(xy.T, frame.T, strict=True)]
    if (across := max(values.max() for values in scaled)) > MOST_ACROSS:
        raise InputError(
            f"Blocks of size {size:g} would lie {across:,.0f} across the data; make them larger."
        )
    return scaled
