"""The kinds of target: a number, classes, or presences with their background."""

from foldwise.core.target_kinds.kind import CLASSES, NUMBER, TargetKind
from foldwise.core.target_kinds.presences import PRESENCES

TARGET_KINDS = {kind.name: kind for kind in (NUMBER, CLASSES, PRESENCES)}

__all__ = ["CLASSES", "NUMBER", "PRESENCES", "TARGET_KINDS", "TargetKind"]
