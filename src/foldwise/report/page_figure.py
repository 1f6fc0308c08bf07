"""One plot as the page shows it."""

from typing import NamedTuple


class PageFigure(NamedTuple):
    position: int
    section: str
    name: str
    title: str
    caption: str
    svg: str
