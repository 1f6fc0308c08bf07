"""Whether folds that are meant to imitate a map could hold rows out far enough."""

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
        far, near = (spell_distance(each, metres=distances["unit"] == "m") for each in (domain, folds))
        row = target_kind(result).observation
        yield Finding(
            "domain-out-of-reach",
            f"Half of the area to be mapped is over {far} from any {row}, but the folds could hold {row}s "
            f"out at only {near}, so the map may be worse than the estimate.",
            "Give a domain nearer to the rows (--domain), in the table's units, or sample the rest of it.",
            {"median_domain": domain, "median_folds": folds},
        )
