"""What every result of an analysis says about where it came from."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cache
from typing import TYPE_CHECKING, Any

from foldwise.selection.trial import Trial
from foldwise.store.record import Record
from foldwise.workflow.division import Division

if TYPE_CHECKING:
    from foldwise.workflow.selection import Selection


@dataclass(frozen=True, eq=False, kw_only=True)
class Context:
    division: Division
    seed: int
    domain: Any = None
    command: str | None = None
    record: Record | None = None
    on_select: "Callable[[Selection], None] | None" = None
    notes: tuple[str, ...] = ()

    def about(self, trial: Trial) -> dict[str, Any]:
        """The opening entries of a result."""
        division, dataset = self.division, self.division.dataset
        roles = {each.name: getattr(dataset.roles, each.name) for each in fields(dataset.roles)}
        data, counts = trial.data, division.counts
        used = {name for features in {each.features for each in trial.candidates} for name in features}
        efforts = {each.source.offset for each in trial.candidates} - used
        return {
            "version": versions()["foldwise"],
            "source": dataset.path.name if dataset.path else None,
            "target": data.target,
            "task": data.task,
            "classes": list(data.classes),
            "positive": data.classes[data.positive] if len(data.classes) == 2 else None,
            "seed": self.seed,
            "command": self.command,
            "versions": versions(),
            "roles": {name: roles[name] for name in ("groups", "time", "coords", "crs", "weights", "id")},
            "notes": list(dict.fromkeys([*self.notes, *division.notes, *division.caveats])),
            "features": [name for name in data.features if name not in efforts],
            "rows": counts,
            "test_caveats": division.caveats,
            "test_design": division.seal.design if division.seal and counts["test"] else None,
        }


@cache
def versions() -> dict[str, str]:
    from importlib.metadata import version
    from platform import python_version

    packages = ("foldwise", "scikit-learn", "numpy", "scipy")
    return {**{name: version(name) for name in packages}, "python": python_version()}
