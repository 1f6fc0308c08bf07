"""What an estimator reads besides the table, and how weights and roles reach the right parts."""

from collections.abc import Sequence
from copy import deepcopy
from functools import partial
from inspect import Parameter
from typing import Any

from foldwise.models.estimators.behaviour import estimator_type
from foldwise.models.estimators.private_names import states_requests
from foldwise.models.estimators.recognising import comes_from, extends
from foldwise.models.estimators.structure import (
    COMMITTEES,
    arguments_of,
    final_step,
    members_of,
    parts,
    resamples,
    steps,
)

ROLES = ("groups", "time", "coords")


def roles_asked(estimator: Any, methods: Sequence[str]) -> dict[str, bool]:
    """The roles that the final step's methods have parameters for, and whether each is required."""
    asked: dict[str, bool] = {}
    for method in methods:
        for role, argument in arguments_of(final_step(estimator)[1], method).items():
            if role in ROLES:
                asked[role] = asked.get(role, False) or argument.default is Parameter.empty
    return asked


def changes_rows(estimator: Any) -> bool:
    """Whether a pipeline resamples, so that its last step is fitted to rows without weights or roles."""
    return any(resamples(step) for _, step in steps(estimator)[:-1])


def splits_by_group(part: Any) -> bool:
    """Whether this part's own `cv` needs groups."""
    splitter: Any = getattr(part, "cv", None)
    return hasattr(splitter, "get_metadata_routing") and bool(
        splitter.get_metadata_routing().consumes("split", ["groups"])
    )


def weighted_parts(estimator: Any) -> list[Any]:
    """The parts that weights are for: the last step, or all that it combines. Empty unless all take them."""
    last = final_step(estimator)[1]
    if changes_rows(estimator):
        return []
    inner = [member for _, member in members_of(last)]
    if extends(last, "RFE"):
        inner = [last.estimator]
    elif extends(last, "StackingClassifier", "StackingRegressor") and last.final_estimator is not None:
        inner.append(last.final_estimator)
    by_member = [weighted_parts(member) for member in inner]
    nested = [part for weighted in by_member for part in weighted] if all(by_member) else []
    return [last, *nested] if nested or _weight_argument(last) else []


def weight_key(estimator: Any, *, past_calibrators: bool = True) -> str | None:
    """The argument of `fit` that takes weights to the `weighted_parts` without metadata routing, if any.

    Without `past_calibrators` they may stop at a calibrator, as they did in studies of formats 1 and 2.
    """
    key_of = partial(weight_key, past_calibrators=past_calibrators)
    path, last = final_step(estimator)
    key = _weight_argument(last)
    members = [member for _, member in members_of(last)]
    if (
        extends(last, "CalibratedClassifierCV")
        and past_calibrators
        and members
        and weighted_parts(members[0])
    ):
        key = key if key_of(members[0]) == "sample_weight" else None
    elif key is None and extends(last, "BaseSearchCV"):  # its scores get weights only under their usual name
        key = key_of(members[0])
        key = None if key and key.endswith("__sample_weight") else key
    elif key is None and extends(last, "TransformedTargetRegressor"):
        key = key_of(members[0])
    elif key is None and extends(last, *COMMITTEES):
        every = [*members, getattr(last, "final_estimator", None)]
        direct = all(member is None or key_of(member) == "sample_weight" for member in every)
        key = "sample_weight" if direct else None
    return key and path + key


def _weight_argument(step: Any) -> str | None:
    default = extends(step, "TransformedTargetRegressor") and step.regressor is None
    if default or "sample_weight" in arguments_of(step, "fit"):
        return "sample_weight"
    return "weights" if comes_from(step, "pygam") else None


def route_metadata(estimator: Any, names: Sequence[str]) -> set[str]:
    """Have the right parts request these arguments of `fit`, and return those that any does.

    The user's own requests stand. Call it with metadata routing switched on.
    """
    from sklearn.utils.metadata_routing import get_routing_for_object

    weighted = weighted_parts(estimator)
    last = final_step(estimator)[1]
    for part in parts(estimator):
        is_weighted = any(part is other for other in weighted)
        if "sample_weight" in names and hasattr(part, "cv"):
            _weigh_scoring(part, is_weighted)
            for step in _swapped_in(part) if is_weighted else ():
                route_metadata(step, ["sample_weight"])
        for method in () if states_requests(part) else ("fit", "score"):
            taken = [name for name in names if name in arguments_of(part, method)]
            if taken and hasattr(part, f"set_{method}_request"):
                wanted = {name: is_weighted if name == "sample_weight" else part is last for name in taken}
                getattr(part, f"set_{method}_request")(**wanted)
    routing = get_routing_for_object(estimator)
    return set(routing.consumes("fit", names)) | (
        {"groups"} & set(names) if any(map(splits_by_group, parts(estimator))) else set()
    )


def _swapped_in(search: Any) -> list[Any]:
    """The predicting estimators that a search's grid may put in place of its own."""
    grids = getattr(search, "param_grid", None) or getattr(search, "param_distributions", None) or []
    return [
        value
        for grid in ([grids] if isinstance(grids, dict) else grids)
        for values in grid.values()
        if isinstance(values, list | tuple)
        for value in values
        if hasattr(value, "predict")
    ]


def _weigh_scoring(search: Any, weighted: bool) -> None:
    scoring: Any = getattr(search, "scoring", None)
    if scoring is None and extends(search, "RFECV"):  # the others then use their estimator's `score`
        scoring = "accuracy" if estimator_type(search) == "classifier" else "r2"
    if scoring is None and weighted and extends(search, "BaseSearchCV"):
        _weigh_own_score(search)
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        search.scoring = {name: _weighed(scorer, weighted) for name, scorer in scoring.items()}
    elif scoring is not None:
        search.scoring = _weighed(scoring, weighted)


def _weigh_own_score(search: Any) -> None:
    """Take weights to a searched pipeline's `score`, which scikit-learn 1.7 would call without them."""
    from sklearn.metrics import check_scoring

    scorer = check_scoring(search.estimator)
    if hasattr(scorer, "set_score_request") and not any(map(states_requests, parts(search.estimator))):
        search.scoring = scorer.set_score_request(sample_weight=True)


def _weighed(scoring: Any, weighted: bool) -> Any:
    from sklearn.metrics import get_scorer

    scorer = get_scorer(scoring) if isinstance(scoring, str) else scoring
    if hasattr(scorer, "set_score_request") and not states_requests(scorer):
        return deepcopy(scorer).set_score_request(sample_weight=weighted)
    return scoring


def needs_routing(estimator: Any, *, groups: bool) -> bool:
    """Whether only metadata routing can honour the user's requests, or take groups where they are needed."""
    every = list(parts(estimator))
    if len(every) > 1 and any(map(states_requests, every)):
        return True
    by_group = [part for part in every if groups and splits_by_group(part)]
    return any(
        part is not final_step(estimator)[1] or not extends(part, "BaseSearchCV", "RFECV")
        for part in by_group
    )
