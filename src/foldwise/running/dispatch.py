"""Gives candidates to their engine, whether the problem has every split or one."""

from collections.abc import Callable, Sequence
from typing import Any

from foldwise.core.predictions import Predictions
from foldwise.engines.protocol import Batch, Engine, Handback, Problem
from foldwise.models.estimators.warned import collecting_warnings
from foldwise.running.plans import Plan
from foldwise.running.work import Fits, Work


class Assignment:
    """The candidates that an engine takes on a problem, and those that it declines."""

    def __init__(
        self, plans: Sequence[Plan], problem: Problem, work: Work, *, by_columns: bool = False
    ) -> None:
        """The plans share an engine and a class. With `by_columns`, each uses only some of the problem's."""
        engine, kind = plans[0].engine, plans[0].final.kind
        assert isinstance(engine, Engine)
        self.engine, self.problem = engine, problem
        self.plans: list[Plan] = []
        self.declined: list[Plan] = []
        settings = []
        for plan in plans:
            own = plan.settings
            if reason := _number_classes(own, work) or engine.declines(kind, own, problem):
                self.declined.append(plan.refitted(reason))
            else:
                self.plans.append(plan)
                settings.append(own)
        columns: Any = [plan.columns for plan in self.plans] if by_columns else None
        self.batch = Batch(estimator=kind, settings=settings, columns=columns)
        self.numbers = [plan.number for plan in self.plans]

    def run(
        self, out: Predictions, split: int, advance: Callable[[int], None]
    ) -> tuple[Fits, Sequence[Handback]]:
        with collecting_warnings() as warned:
            handbacks = self.engine.run(self.batch, self.problem, out, advance)
        return Fits(self.numbers, split, out, engine=self.engine.name, warnings=warned), handbacks


def _number_classes(settings: dict[str, Any], work: Work) -> str | None:
    """Engines know classes by position, so restate any class weights that way, or say why not."""
    weights = settings.get("class_weight")
    if isinstance(weights, dict) and work.classes is not None:
        position = {label: place for place, label in enumerate(work.classes.tolist())}
        if not weights.keys() <= position.keys():
            return "class_weight names a class that the target doesn't have"
        settings["class_weight"] = {position[label]: weight for label, weight in weights.items()}
    return None
