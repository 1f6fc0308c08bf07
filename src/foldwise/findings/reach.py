"""Whether folds that are meant to imitate a map could hold out enough rows, and far enough."""

from collections.abc import Iterator

from foldwise.core.question import Question
from foldwise.core.rounding import spell_distance
from foldwise.findings.finding import Finding
from foldwise.results.result import UntestedResult, target_kind

_FURTHER = 2  # how many times further from the rows the domain must lie than the held-out rows


def domain_out_of_reach(result: UntestedResult) -> Iterator[Finding]:
    spatial = result["spatial"]
    if not spatial or not Question(**result["question"]).is_map:
        return
    distances = spatial["distances"]
    domain, folds = distances["median_domain"], distances["median_folds"]
    if folds is not None and domain > _FURTHER * folds:
        far, near = (
            spell_distance(distance, metres=distances["unit"] == "m") for distance in (domain, folds)
        )
        evidence = {"median_domain": domain, "median_folds": folds}
        if target_kind(result).all_observed:
            yield Finding(
                "domain-out-of-reach",
                f"Half of the area to be mapped is over {far} from any row, but the folds could hold rows "
                f"out at only {near}, so the map may be worse than the estimate.",
                "Give a domain nearer to the rows (--domain), in the table's units, or sample the rest.",
                evidence,
            )
        else:
            yield Finding(
                "presences-in-small-part",
                f"Half of the area to be mapped is over {far} from any presence. The folds and the test "
                "score presences against the background nearest to them, which is the hardest to tell "
                "apart, so against the whole area's background the map is likely to score higher.",
                "If the rest of the area was never searched, the map may still miss the species there; keep "
                "the background to the part that was, or test on a survey (--test-data).",
                evidence,
            )


def few_clusters(result: UntestedResult) -> Iterator[Finding]:
    details = result["cv"]["details"]
    if count := details.get("separate_clusters"):
        cut = "" if details["clusters"] == count else " The folds cut through them, which flatters it."
        yield Finding(
            "few-clusters",
            f"The training rows lie in only {count} separate clusters, and a new place may be unlike all of "
            f"them. However many rows they hold, the estimate rests on {count} places.{cut}",
            "Sample more places, even with fewer rows at each.",
            {"clusters": count},
        )
