"""Studies in format 1: their manifests as today's, and their openings, whose keys can't be trusted."""

from collections.abc import Mapping
from math import isclose
from typing import Any

# Between them they read every prediction, and none depends on which class is positive.
_TELLING_METRICS = ("error", "mcc", "auc", "brier", "log_loss", "mse", "mae", "mbe")


def migrated(manifest: dict[str, Any]) -> dict[str, Any]:
    unknown: dict[str, Any] = {"test_rows": None, "predictions": []}
    return manifest | {
        "selection": manifest["selection"] and manifest["selection"] | unknown,
        "openings": [opening | unknown for opening in manifest["openings"]],
    }


def same_scores(recorded: Mapping[str, float | None], scores: Mapping[str, float | None]) -> bool:
    """Format 1 gave some different models one key, and any test rows too. Only scores show a match."""
    pairs = [(recorded.get(name), scores.get(name)) for name in _TELLING_METRICS]
    return all(a == b if a is None or b is None else isclose(a, b, abs_tol=1e-12) for a, b in pairs)
