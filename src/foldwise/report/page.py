"""The report: one HTML page that needs no script, no network and no other file."""

import re
import warnings
from io import StringIO
from typing import Any

import matplotlib
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from matplotlib.figure import Figure

from foldwise.findings.wording import Result, figure, half_width, title
from foldwise.report import methods, plots, tables, text

_MOST_TERMS = 60
_UNUSED_IDS = re.compile(r'(<(?:g|image)\b[^>]*?) id="[^"]*"')  # they would repeat from plot to plot
_INDENTS = re.compile(r"\n\s*")
_LONG_DECIMALS = re.compile(r"(?<=\d\.\d\d)\d+")
_POSITIONS = re.compile(r'<(?:path d="[^"]*"|use [^>]*)')


def render(result: Result, evidence: Result) -> str:
    """The whole page. The same result and evidence always give the same text."""
    environment = Environment(
        loader=PackageLoader("foldwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else text.plain(value),
    )
    return environment.get_template("report.html").render(
        result=result,
        text=text,
        headline=_headline(result),
        figures=_figures(result, evidence),
        ranking=tables.ranking(result),
        wins=tables.wins(result, most=10),
        scores=tables.scores(result, brief=False),
        coefficients=tables.coefficients(result, most=_MOST_TERMS),
        methods=methods.paragraph(result),
        record=methods.record(result),
    )


def _headline(result: Result) -> list[dict[str, str]]:
    """The two or three numbers that a reader came for."""
    metric, estimate, test = title(result["metric"]), result["estimate"], result.get("test")

    def card(kind: str, name: str, value: float | None, interval: Result, otherwise: str) -> dict[str, str]:
        uncertainty = half_width(interval) or text.spread(result)
        if interval.get("low") is not None:
            otherwise = text.bounds(interval)
        return {"kind": kind, "name": name, "value": figure(value, uncertainty), "detail": otherwise}

    cards = [card("expected", f"Expected {metric}", estimate["value"], estimate, "no interval")]
    if test:
        cards.append(card("test", f"Test {metric}", test["score"], test, "no interval"))
    if result.get("baseline"):
        cards.append(card("baseline", "Baseline", result["baseline"]["score"], {}, "with no predictors"))
    return cards


def _figures(result: Result, evidence: Result) -> dict[str, list[dict[str, Any]]]:
    sections: dict[str, list[dict[str, Any]]] = {"choice": [], "model": [], "design": []}
    for name in plots.available(result, evidence):
        plot = plots.PLOTS[name]
        if plot.section:
            drawn = plot.draw(result, evidence)
            svg = _svg(drawn.figure, name)
            sections[plot.section].append(
                {"name": name, "title": plot.title, "caption": drawn.caption, "svg": svg}
            )
    return sections


def _svg(drawn: Figure, name: str) -> Markup:
    written = StringIO()
    settings = {"svg.fonttype": "none", "svg.hashsalt": name, "svg.image_inline": True, "savefig.bbox": None}
    with matplotlib.rc_context(settings), warnings.catch_warnings():  # type: ignore[arg-type]
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the letters
        drawn.savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = written.getvalue()
    svg = _POSITIONS.sub(lambda found: _LONG_DECIMALS.sub("", found[0]), svg[svg.index("<svg") :])
    return Markup(_INDENTS.sub(" ", _UNUSED_IDS.sub(r"\1", svg)))  # matplotlib has escaped the text
