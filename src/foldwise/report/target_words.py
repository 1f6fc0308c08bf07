"""The words that depend on the kind of target."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from foldwise.core.target_kinds import PRESENCES, TargetKind
from foldwise.results.result import Result, target_kind


@dataclass(frozen=True, kw_only=True)
class TargetWords:
    two_classes: str = "{positive!r} is the positive class, against {other!r}"
    observations_of: str = ""  # follows their number in the methods paragraph
    false_alarms: str = "False alarms (1 − specificity)"
    auc_basis: str = "In validation, the AUC is the mean of the folds' own."
    metrics_beside: tuple[str, ...] = ()  # shown beside the selecting metric, in place of the error rate
    meanings: Mapping[str, str] = field(default_factory=dict)  # of metrics, where they are not the usual ones


_WORDS: dict[TargetKind, TargetWords] = {
    PRESENCES: TargetWords(
        two_classes="{positive!r} marks presences, and {other!r} background",
        observations_of=" of presence and background",
        false_alarms="Background called suitable",
        auc_basis="In validation, every score compares presences with the background of their own fold.",
        metrics_beside=("auc", "boyce", "omission:10", "tss"),
        meanings={
            "auc": "the chance that a presence is ranked above a background cell of its fold; 0.5 is guessing"
        },
    )
}


def target_words(result: Result) -> TargetWords:
    return _WORDS.get(target_kind(result), TargetWords())
