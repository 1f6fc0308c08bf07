"""The report: one HTML page that needs no script, no network and no other file."""

from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from foldwise.core.printable import plain
from foldwise.core.rounding import figure
from foldwise.findings.wording import title
from foldwise.report import lookups, meanings, methods, references, tables, text
from foldwise.report.drawing import page_figures
from foldwise.report.effects import effects_table, models_table
from foldwise.report.error_matrix import error_table
from foldwise.report.forward import forward_table
from foldwise.report.page_figure import PageFigure
from foldwise.results.evidence import Evidence
from foldwise.results.result import BoundsDict, Result

_MOST_TERMS = 60
_MOST_CLASSES = 60
_MOST_SUBGROUPS = 60


class Card(NamedTuple):
    kind: str
    name: str
    value: str
    detail: str


def render(result: Result, evidence: Evidence) -> str:
    """The whole page. The same result and evidence always give the same text."""
    environment = Environment(
        loader=PackageLoader("foldwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    )
    paragraph = methods.paragraph(result)
    return environment.get_template("report.html").render(
        target=result["target"],
        source=result["source"],
        gist=text.gist(result),
        cards=_cards(result),
        seal_warning=text.seal_warning(result),
        chosen=result["selected"]["name"],
        reason=text.choice(result, in_full=True),
        expectation=" ".join([text.expectation(result), *text.qualifications(result)]),
        test=_test(result),
        metric=meanings.meaning(result),
        findings=[(finding["code"], finding["message"], finding["remedy"]) for finding in result["findings"]],
        candidates=f"{text.folds(result)} {' '.join(text.failures(result))}",
        figures=_figures(result, evidence),
        ranking=models_table(result),
        forward=forward_table(result, most=_MOST_TERMS),
        wins=tables.wins(result, most=10),
        scores=tables.scores(result, brief=True),
        all_scores=tables.scores(result, brief=False),
        scores_by=tables.scores_by(result, most=_MOST_SUBGROUPS),
        error_matrix=error_table(result, most=_MOST_CLASSES),
        by_fold=tables.by_fold(result),
        coefficients=tables.coefficients(result, most=_MOST_TERMS),
        effects=effects_table(result, result.get("effects"), most=_MOST_TERMS),
        design=f"{text.subject(result)} {text.rows(result)} {text.sorting_bias(result)}",
        notes=result["notes"],
        methods=paragraph,
        references=references.cited_in(paragraph),
        record=methods.record(result),
        command=result["command"],
    )


def _test(result: Result) -> str | None:
    if test := result["test"]:
        return f"{text.test_score(result, test)} {' '.join(text.test_remarks(result, test))}"
    if result["rows"]["test"] and not result["opened"]:
        return "Still sealed. Open it once, when every choice has been made."
    return None


def _cards(result: Result) -> list[Card]:
    """The two or three numbers that a reader came for."""
    metric, estimate, spread = title(result["metric"]), result["estimate"], lookups.spread(result)

    def card(kind: str, name: str, value: float | None, interval: BoundsDict) -> Card:
        detail = "no interval" if interval["low"] is None else text.bounds(interval, spread)
        return Card(kind, name, figure(value, spread), detail)

    cards = [card("expected", f"Expected {metric}", estimate["value"], estimate)]
    if test := result["test"]:
        cards.append(card("test", f"Test {metric}", test["score"], test))
    if baseline := result["baseline"]:
        validated = figure(baseline["score"], spread)
        kind = baseline.get("model", "with no predictors")
        if test and test["baseline"] is not None:  # it stands beside the test score
            detail = f"{kind}; {validated} in validation"
            cards.append(Card("baseline", "Baseline on the test", figure(test["baseline"], spread), detail))
        else:
            cards.append(Card("baseline", "Baseline", validated, kind))
    if (null := result["geographic_null"]) and result["metric"] == "auc":
        cards.append(Card("baseline", "Geographic null", figure(null["score"], spread), "by nearness alone"))
    return cards


def _figures(result: Result, evidence: Evidence) -> dict[str, list[PageFigure]]:
    sections: dict[str, list[PageFigure]] = {"choice": [], "model": [], "design": [], "folds": []}
    for drawn in page_figures(result, evidence):
        svg = Markup(drawn.svg)  # matplotlib has escaped the text
        sections[drawn.section].append(drawn._replace(svg=svg))
    return sections
