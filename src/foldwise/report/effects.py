"""The tables and sentences about hypotheses and their effects."""

from typing import Any

from foldwise.core.errors import counted
from foldwise.core.rounding import figure
from foldwise.models.distributions import POISSON_SIZE
from foldwise.report import lookups, phrases
from foldwise.report.tables import TextTable, ranking
from foldwise.results.effects import EffectDict, EffectsDict, RandomEffectDict
from foldwise.results.result import Result

_LACKING = {
    "aliased": "the other terms determine it, or no row has it",
    "unbounded": "it runs off without end, as when a level has only zeros or one class",
    "replicates": "too few independent units inform it",
}
_MOST_NAMED = 3


def has_hypotheses(result: Result) -> bool:
    """Whether any of the models is a formula."""
    return any("formula" in model for model in result["models"].values())


def stated_formula(result: Result, label: str) -> str | None:
    """A model's formula with the model's name, as in "poisson ~ elev"."""
    model = result["models"].get(label)
    if model is None or "formula" not in model:
        return None
    transform = f":transform={model['transform']}" if model["transform"] else ""
    return f"{model['estimator']}{transform} ~ {model['formula']}"


def hypothesis_records(result: Result) -> list[dict[str, Any]]:
    """Each model's best candidate, the best first, with its score minus the chosen one's."""
    compared = {entry["model"]: entry for entry in result["comparison"]}
    return [
        {
            "label": candidate["model"],
            "formula": stated_formula(result, candidate["model"]),
            "score": candidate["score"],
        }
        | {
            key: compared.get(candidate["model"], {}).get(key)  # type: ignore[call-overload]
            for key in ("difference", "low", "high", "indistinguishable")
        }
        for candidate in lookups.best_of_each(result)
    ]


def models_table(result: Result) -> TextTable:
    """The best of each model. Among hypotheses it has their differences too, and their formulas below."""
    table = ranking(result)
    if not has_hypotheses(result):
        return table
    spread, records = lookups.ranking_spread(result), hypothesis_records(result)
    rows = []
    for position, (row, record) in enumerate(zip(table.rows, records, strict=True)):
        difference = [figure(record["difference"], spread), _interval(record["low"], record["high"], spread)]
        rows.append([*row[:2], *(["", ""] if position == table.marked else difference), row[-1]])
    stated = [
        f"{record['label']} is {record['formula']}"
        for record in records
        if record["formula"] not in (None, record["label"])
    ]
    notes = [f"{'; '.join(stated)}." if stated else "", "Differences are from the chosen one.", table.note]
    return TextTable(
        heading=table.heading.replace("The best of each model", "The hypotheses"),
        columns=["Hypothesis", table.columns[1], "Difference", "95% interval", ""],
        rows=rows,
        words=(0, 4),
        marked=table.marked,
        note=" ".join(filter(None, notes)),
    )


def _interval(low: float | None, high: float | None, uncertainty: float | None) -> str:
    return "–" if low is None else f"{figure(low, uncertainty)} to {figure(high, uncertainty)}"


def scale_of(result: Result, effects: EffectsDict) -> str:
    """What the effects are changes in."""
    if effects["link"] == "logit":
        return f"the log-odds of {str(result['positive'])!r}"
    effort = result["models"][result["selected"]["model"]]["offset"]
    target = result["target"] + (f" per unit of {effort}" if effort else "")
    return {"identity": target, "log": f"the log of {target}", "log1p": f"log(1 + {target})"}[effects["link"]]


def effects_table(result: Result, effects: EffectsDict | None, *, most: int) -> TextTable | None:
    if effects is None:
        return None
    terms = effects["terms"]
    rows = [
        [
            term["term"],
            figure(term["estimate"], term["se"]),
            figure(term["se"], term["se"]),
            _interval(term["low"], term["high"], term["se"]),
        ]
        for term in terms[:most]
    ]
    notes = (
        [f"{counted(len(terms) - most, 'more term')}: see `foldwise effects`."] if len(terms) > most else []
    )
    return TextTable(
        heading=f"Effects on {scale_of(result, effects)}, per unit of each term",
        columns=["Term", "Estimate", "SE", "95% interval"],
        rows=rows,
        note=" ".join([*notes, *remarks(result, effects)]),
    )


def remarks(result: Result, effects: EffectsDict) -> list[str]:
    """All that a reader of the effects needs besides their figures."""
    sentences = []
    if effects["references"]:
        levels = [f"{column}[{level}]" for column, level in effects["references"].items()]
        sentences.append(f"Levels are compared with {phrases.joined(levels)}.")
    for code, reason in _LACKING.items():
        if names := [term["term"] for term in effects["terms"] if term["lacking"] == code]:
            more = [f"{len(names) - _MOST_NAMED:,} more"] if len(names) > _MOST_NAMED else []
            missing = "interval" if code == "replicates" else "estimate"
            sentences.append(
                f"There is no {missing} for {phrases.joined(names[:_MOST_NAMED] + more)}: {reason}."
            )
    sentences += _spread(effects, "is")
    sentences.append(f"They are from {_rows(effects)}, with {_errors(effects)}.")
    return sentences + _cautions(result, effects)


def methods_sentences(result: Result) -> str:
    """The chosen formula's effects, as a paper gives them."""
    if (effects := result.get("effects")) is None:
        return ""
    estimated = [term for term in effects["terms"] if term["estimate"] is not None]
    likelihood = "maximum likelihood" + (" (Sigrist 2022)" if effects["random"] else "")
    words = f"Its effects on {scale_of(result, effects)} were estimated by {likelihood} from {_rows(effects)}"
    words += f", with {_errors(effects)}"
    if 0 < len(estimated) <= 12:
        words += f": {'; '.join(map(_in_words, estimated))}"
    return " ".join([f"{words}.", *_spread(effects, "was"), *_cautions(result, effects)])


def _in_words(term: EffectDict) -> str:
    se = term["se"]
    words = f"{term['term'].strip('()') if term['term'] == '(intercept)' else term['term']} "
    words += figure(term["estimate"], se)
    if se is None:
        return words
    return f"{words} (SE {figure(se, se)}, 95% interval {_interval(term['low'], term['high'], se)})"


def _rows(effects: EffectsDict) -> str:
    left_out = f" ({effects['incomplete']:,} more had a missing value)" if effects["incomplete"] else ""
    return counted(effects["rows"], "row") + left_out


def _units(effects: EffectsDict) -> list[str]:
    return [counted(unit["count"], unit["unit"]) for unit in effects["units"]]


def _errors(effects: EffectsDict) -> str:
    if effects["errors"] == "clusters":
        units = " or ".join(_units(effects)) + (", whichever is wider" if len(effects["units"]) > 1 else "")
        return f"standard errors clustered by {units} (Bell and McCaffrey 2002)"
    if effects["errors"] == "mixed":
        allowing = "the number of groups" + (" and for overdispersion" if effects["overdispersion"] else "")
        clustered = (
            f" (or, if wider, clustered by {' or '.join(_units(effects))})" if effects["units"] else ""
        )
        return f"Wald standard errors{clustered}, and intervals that allow for {allowing}"
    kind = "Wald" if effects["errors"] == "model" else "robust (HC2)"
    return f"{kind} standard errors for independent rows"


def _spread(effects: EffectsDict, verb: str) -> list[str]:
    sentences = []
    if effects["random"]:
        sentences.append(
            f"The random effects' sd {verb} {phrases.joined(list(map(_random, effects['random'])))}."
        )
    if effects["residual_sd"] is not None:
        sentences.append(f"The residual sd {verb} {figure(effects['residual_sd'])}.")
    if effects["size"] is not None and round(effects["size"]) >= POISSON_SIZE:
        sentences.append(f"The negative binomial's size {verb} without limit, which is Poisson's model.")
    elif effects["size"] is not None:
        sentences.append(f"The negative binomial's size {verb} {figure(effects['size'])}.")
    return sentences


def _random(effect: RandomEffectDict) -> str:
    of = "intercepts" if effect["term"] == "(intercept)" else f"slopes on {effect['term']}"
    words = f"{figure(effect['sd'])} for the {of} of {effect['groups']} ({counted(effect['count'], 'group')}"
    if effect["correlation"] is not None:
        words += f"; correlation {figure(effect['correlation'], 0.1)}"
    return f"{words})"


def _cautions(result: Result, effects: EffectsDict) -> list[str]:
    cautions = []
    if result["presences"]:
        cautions.append("With background, the intercept is arbitrary and the effects are on relative use.")
    if sum(candidate["family"] != "baseline" for candidate in result["candidates"]) > 1:
        cautions.append("The intervals don't allow for the model having been chosen among several.")
    return cautions
