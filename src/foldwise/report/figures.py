"""The page's plots as SVG. Run as a program, it draws them for `drawing.py`."""

import gc
import pickle
import re
import sys
import warnings
from contextlib import suppress
from io import StringIO

import matplotlib
from matplotlib.figure import Figure

from foldwise.report import plots
from foldwise.report.page_figure import PageFigure
from foldwise.report.plots.canvas import panel
from foldwise.results.evidence import Evidence
from foldwise.results.result import Result

_UNUSED_IDS = re.compile(r'(<(?:g|image)\b[^>]*?) id="[^"]*"')  # they would repeat from plot to plot
_INDENTS = re.compile(r"\n\s*")
_LONG_DECIMALS = re.compile(r"(?<=\d\.\d\d)\d+")
_POSITIONS = re.compile(r'<(?:path d="[^"]*"|use [^>]*)')


def draw_share(result: Result, evidence: Evidence, share: int = 0, shares: int = 1) -> list[PageFigure]:
    """The page's plots; or of every `shares` of them, the one at the position `share`."""
    names = [name for name in plots.available(result, evidence) if plots.PLOTS[name].section]
    figures = []
    for position, name in list(enumerate(names))[share::shares]:
        plot = plots.PLOTS[name]
        drawn = plot.draw(result, evidence)
        figures.append(
            PageFigure(position, plot.section, name, plot.title, drawn.caption, _svg(drawn.figure, name))
        )
    return figures


def _svg(drawn: Figure, name: str) -> str:
    written = StringIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": name, "svg.image_inline": True, "savefig.bbox": None}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the letters
        drawn.savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = written.getvalue()
    svg = _POSITIONS.sub(lambda match: _LONG_DECIMALS.sub("", match[0]), svg[svg.index("<svg") :])
    return _INDENTS.sub(" ", _UNUSED_IDS.sub(r"\1", svg))


def _serve() -> None:
    """Answer each request on the standard input, until that closes."""
    gc.disable()  # it lives for a page or two
    _svg(panel("x", "y")[0], "first")  # loads the fonts and the SVG backend while nothing is wanted yet
    with suppress(EOFError):
        while True:
            pickle.dump(draw_share(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
