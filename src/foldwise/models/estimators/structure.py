"""Looking inside an estimator: its steps, its members, and the arguments of its methods."""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache
from inspect import Parameter, signature
from typing import Any

from foldwise.models.estimators.private_names import has_callbacks, states_requests
from foldwise.models.estimators.recognising import extends, is_sklearn

COMMITTEES = ("VotingClassifier", "VotingRegressor", "StackingClassifier", "StackingRegressor")
# Meta-estimators that give their one inner estimator the table's columns as they are.
_WRAPPERS = (
    "BaseSearchCV", "TransformedTargetRegressor", "CalibratedClassifierCV", "BaseThresholdClassifier",
    "OneVsRestClassifier", "OneVsOneClassifier", "OutputCodeClassifier",
)  # fmt: skip


def is_pipeline(estimator: Any) -> bool:
    """Whether an estimator is a Pipeline or extends one. Another estimator's `steps` is just a setting."""
    return hasattr(estimator, "steps") and extends(estimator, "Pipeline") and bool(estimator.steps)


def is_plain_pipeline(estimator: Any) -> bool:
    """Whether an estimator surely does no more than chain its steps, so they can be fitted one by one."""
    if not is_sklearn(estimator, "Pipeline") or not estimator.steps:
        return False
    if estimator.transform_input not in (None, type(estimator)([]).transform_input):  # 1.10 has a default
        return False
    names = {name for name, _ in estimator.steps if "__" not in name and name not in vars(estimator)}
    transformers = [step for _, step in estimator.steps[:-1] if not _is_off(step)]
    return (
        len(names) == len(estimator.steps)
        and all(hasattr(step, "transform") for step in transformers)
        and not has_callbacks(estimator)
        and not any(map(states_requests, parts(estimator)))
    )


def steps(estimator: Any, opens: Callable[[Any], bool] = is_pipeline) -> list[tuple[str, Any]]:
    """The steps that rows pass through, each with what its parameters' keys start with.

    Nested pipelines are opened where `opens` says so, and transformers that are switched off are left out.
    """
    if not opens(estimator):
        return [("", estimator)]
    *earlier, last = [
        (f"{name}__{path}", step) for name, outer in estimator.steps for path, step in steps(outer, opens)
    ]
    return [*(pair for pair in earlier if not _is_off(pair[1])), last]


def final_step(estimator: Any) -> tuple[str, Any]:
    return steps(estimator)[-1]


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all those that its settings hold, at any depth."""
    yield estimator
    for name in arguments_of(estimator, "__init__"):
        value = getattr(estimator, "__dict__", {}).get(name)
        named = value if isinstance(value, list | tuple) else [(name, value)]
        for held in (pair[1] for pair in named if isinstance(pair, tuple) and len(pair) > 1):
            if hasattr(held, "fit") and not isinstance(held, type):
                yield from parts(held)


def members_of(estimator: Any) -> list[tuple[str, Any]]:
    """The estimators to which a wrapper or a committee hands its rows, with what their keys start with."""
    if extends(estimator, *COMMITTEES):
        return [(f"{name}__", member) for name, member in estimator.estimators if not _is_off(member)]
    name = "regressor" if hasattr(estimator, "regressor") else "estimator"
    inner = getattr(estimator, name) if extends(estimator, *_WRAPPERS) else None
    return [] if inner is None else [(f"{name}__", inner)]


def _is_off(step: Any) -> bool:
    return step is None or (isinstance(step, str) and step in ("passthrough", "drop"))


def resamples(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def arguments_of(estimator: Any, method: str) -> Mapping[str, Parameter]:
    return _arguments(getattr(type(estimator), method, None))


@lru_cache(maxsize=256)
def _arguments(function: Any) -> Mapping[str, Parameter]:
    return signature(function).parameters if callable(function) else {}
