"""The words of notes on a map's areas, and of the reasons why a zone has no interval."""

from collections.abc import Callable

from foldwise.core.errors import counted, listing
from foldwise.core.rounding import figure, share
from foldwise.tables.options import option

_REFERENCE = "label a random sample of points, and give it as --reference"


def _from_held_out(weights: str | None) -> str:
    weighted = f", once they are weighted by {weights!r}" if weights else ""
    return (
        "The estimate is the map's figure plus the mean error of held-out rows. Its interval holds if the "
        f"rows, or their clusters, are as good as a random sample of the zone{weighted}."
    )


def _from_reference(by_class: bool, weights: str | None) -> str:
    weighted = f" They are weighted by {weights!r}." if weights else ""
    if by_class:
        return (
            "The estimate is the mapped area, corrected by the reference points in each mapped class "
            "(Olofsson and others 2014). Its interval holds if they were drawn at random, from the whole map "
            f"or from each mapped class.{weighted}"
        )
    return (
        "The estimate is the map's mean plus its mean error at the reference points. Its interval holds "
        f"if they, or their clusters, were drawn at random.{weighted}"
    )


def _change_as_mapped(has_outside: bool) -> str:
    outside = " outside_km2 is the part where either map is unlike the training rows." if has_outside else ""
    return (
        f"These figures are as mapped, with no interval: errors at one date say nothing of a change.{outside}"
    )


WORDING: dict[str, Callable[..., str]] = {
    "areas-from-held-out": _from_held_out,
    "areas-from-reference": _from_reference,
    "areas-suitable": lambda: (
        "What is mapped is suitability above the threshold, not where the species is known to live."
    ),
    "areas-outside": lambda part: f"{share(part)} of the area is unlike the training rows (outside_area).",
    "areas-partly-mapped": lambda names, part: (
        f"Over {part:.0%} of {listing(names)} has no prediction. The figures are for the rest."
    ),
    "change-as-mapped": _change_as_mapped,
    "change-unshared": lambda name, km2: (
        f"Left out {figure(km2)} km² that only {name!r} has a prediction for."
    ),
    "reference-known": lambda count: f"Left out {counted(count, 'reference point')} that the study has too.",
    "reference-new-classes": lambda names: (
        f"Only the reference points have {listing(names)}; if that is a class of the map under another name, "
        "correct it."
    ),
    "reference-equal-classes": lambda: (
        "Each class has as many reference points. If they were picked by their true class, and not by the "
        "mapped one, the estimates are biased."
    ),
    "reference-sealed": lambda: "The test table serves as reference points once you run `foldwise test`.",
    "reference-learned": lambda: (
        "The map's model learned from the test table; for that to serve as reference points, predict with "
        "--rows training."
    ),
    "reference-not-points": lambda: (
        "The test table has no reference points: it holds polygons, or no coordinates."
    ),
    "reference-few": lambda least: (
        f"The test table has fewer than {least} points on the map, so it is not used."
    ),
    "reference-no-absences": lambda: (
        "The test table isn't known to hold real absences, so it can't serve as reference points. It does "
        "where the background is drawn, and the table has both presences and absences."
    ),
    # Each of these says why a zone has no interval.
    "areas-presences": lambda: (
        "presences don't say how common a species is; survey a random sample of points, and give it as "
        "--reference"
    ),
    "areas-polygons": lambda: f"training polygons are no sample of the region; {_REFERENCE}",
    "areas-no-coords": lambda: f"the rows can't be placed on the map; select with {option('coords')}",
    "areas-same-groups": lambda: f"the model is for the groups already sampled, not the region; {_REFERENCE}",
    "areas-equal-classes": lambda: (
        f"each class has as many rows, as if they were picked by class; weight them, or {_REFERENCE}"
    ),
    "areas-several-dates": lambda: (
        "the rows are of several dates, and the map of one; give a random sample of that date as --reference"
    ),
    "areas-other-conditions": lambda: (
        "the map is of other conditions than the rows, such as another climate or image, so their errors "
        "don't speak for it"
    ),
    "areas-other-classes": lambda new, absent: (
        f"the reference points have {listing(new)} and never {listing(absent)}; label them with the study's "
        "classes"
    ),
    "areas-learned-places": lambda count: (
        f"{count:,} reference points lie in the cells that the model learned from, where the map is at its "
        "best; draw them at random"
    ),
    "areas-few-rows": lambda least: f"fewer than {least} rows lie there; sample more, or merge zones",
    "areas-few-clusters": lambda least: (
        f"the rows there form fewer than {least} independent groups or clusters; sample more places"
    ),
    "areas-rows-elsewhere": lambda: (
        f"the rows are not spread over it; give the part that they cover as {option('zones')}, or weights "
        "that even them out"
    ),
    "areas-rows-unlike": lambda: (
        f"the rows are a biased sample, predicted unlike the map's cells; weight them, or {_REFERENCE}"
    ),
    "areas-one-value": lambda value: (
        f"every row there is {value:g}, which says nothing of how large the other values are; sample more, "
        "or merge zones"
    ),
    "areas-no-cells": lambda: (
        "no cell with a prediction has its centre there; it is off the map, or too small"
    ),
    "areas-refit-failed": lambda reason: f"the model can't be fitted without some of its rows ({reason})",
}
