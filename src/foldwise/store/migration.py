"""Studies of earlier formats, as today's. Nothing outside `store` knows that there were others.

Formats 1 and 2 stored some facts only as sentences. The patterns here are those of their words, which can no
longer change.
"""

import re
from dataclasses import replace
from typing import Any

from foldwise.core.question import Dates, Places, Question
from foldwise.splitters.timeline import stated_gap
from foldwise.tables.coordinates import system_text

Entry = dict[str, Any]

_PLACES: dict[str, Places] = {
    "a map of the sampled area": "sampled-area",
    "a map of the given domain": "domain",
    "new areas": "areas",
    "new regions": "regions",
    "new environments": "environments",
    "places more than": "buffered",
    "other folds of the column": "column",
}
_DATES: dict[str, Dates] = {"later dates": "later", "other dates": "other", "later rows": "in-order"}
_GROUNDS = {
    "it is the only": "only",
    "no single model": "blend-unbeaten",
    "it is the simplest candidate within": "simplest-within",
}
_LEFT_OUT = re.compile(r"; [\d,]+ rows? [a-z ]+ them left out")
_NEVER_VALIDATED = re.compile(r" \([\d,]+ rows? never validated\)")


def migrated_manifest(manifest: Entry, version: int) -> Entry:
    """A manifest of any released format, in the current one."""
    if version == 1:
        manifest = _from_format_1(manifest)
    if version <= 2:
        manifest = _from_format_2(manifest)
    return manifest


def migrated_result(result: Entry) -> Entry:
    """A stored result with every current key. Its file never changes, so the manifest's format can't tell."""
    if "question" in result:
        return result
    later_keys: Entry = {
        "counts": False,
        "rasters": None,
        "models": {},
        "geographic_null": None,
        "scores_by": [],
        "presences": None,
        "default_models": False,
        "simplest": None,
    }
    result = later_keys | result
    cv, selected, design = result["cv"], result["selected"], result["test_design"]
    details = cv["details"].get("across", cv["details"])
    question = _question(cv["purpose"], {"buffer": details.get("buffer") or details.get("radius")})
    if result["roles"]["groups"] and question.places is not None:
        question = replace(question, groups="new")
    ground = next((code for words, code in _GROUNDS.items() if selected["reason"].startswith(words)), "best")
    has_terms = not set(selected["features"]) <= set(result["features"])
    columns = result["features"] if has_terms else selected["features"]
    return result | {
        "models": {name: {"features": None} | model for name, model in result["models"].items()},
        "question": question.to_dict(),
        "roles": {"presence_background": False, "effort": None}
        | result["roles"]
        | {"crs": system_text(result["roles"]["crs"])},
        "test_design": design and _LEFT_OUT.sub("", design),
        "cv": cv | {"description": _NEVER_VALIDATED.sub("", cv["description"])},
        "candidates": [{"threshold": None} | candidate for candidate in result["candidates"]],
        "selected": {"members": None, "ground": ground, "columns": columns} | selected,
        "baseline": result["baseline"] and {"rule": None, "effort": None} | result["baseline"],
    }


def _from_format_1(manifest: Entry) -> Entry:
    """The seal keeps its digests until it next meets its table, which its row hashes are made from."""
    unknown: Entry = {"test_rows": None, "predictions": []}
    seal, selection = manifest["seal"], manifest["selection"]
    return {
        "seal": seal and seal | {"shared_roles": seal["waived"], "test_table": seal["external"]},
        "selection": selection and selection | unknown | {"schema": None, "sources": []},
        "untested": None,
        "openings": [opening | unknown for opening in manifest["openings"]],
    }


def _from_format_2(manifest: Entry) -> Entry:
    seal = manifest["seal"]
    if seal is not None:
        region, words = seal.get("region", {}), seal.get("question")
        seal = seal | {
            "design": _LEFT_OUT.sub("", seal["design"]),
            "region": region,
            "question": _question(words, region).to_dict() if words else None,
        }
    return {
        "seal": seal,
        "selection": manifest["selection"] and _selection(manifest["selection"]),
        "untested": manifest["untested"] and _selection(manifest["untested"]),
        "openings": [_opening(opening) for opening in manifest["openings"]],
    }


def _question(words: str, region: Entry) -> Question:
    """The question that a sentence asked. The sentence rounded its distances, so those are the region's."""
    places = next((code for start, code in _PLACES.items() if words.startswith(start)), None)
    dates = re.search(rf"(?:^| at )({'|'.join(_DATES)})(?: \(after a gap of .*\))?$", words)
    return Question(
        groups="new" if words.startswith("new sites or groups") else None,
        places=places,
        dates=_DATES[dates[1]] if dates else None,
        gap=stated_gap(region.get("gap") or 0),
        block_size=region["grid"]["size"] if places == "areas" and "(block size" in words else None,
        buffer=region.get("buffer") if places == "buffered" else region.get("buffer") or None,
        column=region.get("column"),
        metres=places == "column" or " units" not in words,
    )


def _selection(entry: Entry) -> Entry:
    schema, further = entry["schema"], entry.get("further")
    if schema is not None:
        schema = _with_crs({key: value for key, value in schema.items() if key != "presence_background"})
        schema |= {"declared_kind": _rows(entry["train"])["kind"], "question": {}}
        schema["derivations"] = [{"kind": "time"}, {"kind": "place"}]
    return entry | {
        "schema": schema,
        "train": _rows(entry["train"]),
        "test": entry["test"] and _rows(entry["test"]),
        "further": further and further | {"data": _rows(further["data"]), "rows": None},
        "left_out_digest": "",
        "calibration": entry.get("calibration"),
        "by_row": entry.get("by_row"),
    }


def _rows(entry: Entry) -> Entry:
    rows = _with_crs({key: value for key, value in entry.items() if key != "presence_background"})
    return rows | {"kind": "presences" if entry.get("presence_background") else None, "question": {}}


def _with_crs(entry: Entry) -> Entry:
    return {"crs" if key == "epsg" else key: value for key, value in entry.items()}


def _with_withheld(test: Entry) -> Entry:
    """Earlier releases gave an interval to every test row, or to none."""
    if not (intervals := test["prediction_intervals"]):
        return test
    return test | {
        "prediction_intervals": {"withheld": test["rows"] if intervals["reason"] else 0} | intervals
    }


def _opening(opening: Entry) -> Entry:
    later_keys = {"baseline": None, "prediction_intervals": None, "error_matrix": None}
    tests = {
        scoring: test
        | {
            "result": _with_withheld(
                later_keys | {"bias": test["result"]["metrics"].get("mbe")} | test["result"]
            )
        }
        for scoring, test in opening["tests"].items()
    }
    return opening | {"tests": tests, "further": {}}
